// `driftlock check` as a call of the library.

#include <driftlock/checker/check.hpp>
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

checker::Request request_for_broken_reduction() {
  return {.files = {source_path("examples/broken_reduction.cu").string()}, .seed = 3};
}

TEST(CheckCall, TheResultHoldsTheRaceAndTheListenerHearsOfIt) {
  std::string heard;
  const auto hear = [&](const std::string& line, bool is_important) {
    if (is_important) heard += line;
  };
  const report::Result result = checker::check(request_for_broken_reduction(), {.line = hear});
  EXPECT_EQ(result.status, kFinding);
  EXPECT_EQ(result.summary, "FAILED: 1 finding");
  ASSERT_EQ(result.findings.size(), 1U);
  const report::Finding& race = result.findings[0];
  EXPECT_EQ(race.hazard.kind, HazardKind::kRace);
  EXPECT_EQ(race.hazard.buffer, "sums");
  EXPECT_THAT(race.replay, AllOf(HasSubstr("driftlock check"), HasSubstr("--seed 3")));
  EXPECT_THAT(heard, HasSubstr(text_of(race)));
}

TEST(CheckCall, ABadRequestIsRefusedByName) {
  EXPECT_THAT(refusal([] { checker::check({}); }), HasSubstr("nothing to check"));
  checker::Request request = request_for_broken_reduction();
  request.compiler = "no-such-compiler";
  EXPECT_THAT(refusal([&] { checker::check(request); }),
              HasSubstr("--compiler: there is no program"));
  request.warp_sizes = {16};
  EXPECT_EQ(refusal([&] { checker::check(request); }), "--warp must be 32 or 64");
}

}  // namespace
}  // namespace driftlock::test

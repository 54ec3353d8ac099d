// `driftlock verify` as a call of the library.

#include <driftlock/verify/verify.hpp>
#include "src/testing/support.hpp"

#include <nlohmann/json.hpp>

namespace driftlock::test {
namespace {

TEST(VerifyCall, TheEmulatedKernelsPassOnATinyFrame) {
  verify::Request request;
  request.preset = "gun";
  request.tracks = 2;
  request.backends = {"emu"};
  request.unchecked = true;
  int beginnings = 0;
  const report::Result result = verify::run(request, {.begin = [&] { ++beginnings; }});

  EXPECT_EQ(beginnings, 1);
  EXPECT_EQ(result.status, kSuccess);
  EXPECT_THAT(result.summary, ::testing::StartsWith("PASSED"));
  EXPECT_GT(result.checklist.count(report::Check::Outcome::kPassed), 0U);
  EXPECT_TRUE(result.findings.empty());
  const auto document = nlohmann::json::parse(result.json);
  EXPECT_EQ(document.at("summary"), result.summary);
  EXPECT_EQ(document.at("runs").at(0).at("backend"), "emu");
}

TEST(VerifyCall, AProgramIsVerifiedLikeABackEnd) {
  verify::Request request;
  request.preset = "gun";
  request.tracks = 2;
  request.stage = "clustering";
  request.shrink_seconds = 0;
  request.program = "'" + build_path("bin/driftlock").string() + "' reco {input.h5} -o {output.h5}";
  EXPECT_EQ(verify::run(request).status, kSuccess);
  request.program += " --set cluster.peakCut=20";
  EXPECT_EQ(verify::run(request).status, kFinding);
}

}  // namespace
}  // namespace driftlock::test

#include "src/base/hazard_json.hpp"
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

Hazard after_passing(const Hazard& hazard) {
  return nlohmann::json::parse(nlohmann::json(hazard).dump()).get<Hazard>();
}

TEST(HazardJson, EveryMemberSurvivesWhateverItsBytes) {
  const std::vector<SourceLine> stack{{"caf\xE9.cu", 19, "k\xFF"}, {"caf\u00E9.cu", 7, "main"}};
  const Hazard sent{.kind = HazardKind::kOutOfBounds,
                    .message = "\"two\"\nlines \x80",
                    .sides = {{"write \x81", "thread \x82", stack}, {"read", "the host", {}}},
                    .buffer = std::string("a\0z", 3),
                    .memory = "made in caf\xE9.cu",
                    .offset = -4,
                    .count = UINT64_MAX,
                    .reach = 3};
  const auto members = [](const Hazard& h) {
    return std::tie(h.kind, h.message, h.sides.at(0).action, h.sides.at(0).agent,
                    h.sides.at(0).stack, h.sides.at(1).agent, h.sides.at(1).stack, h.buffer,
                    h.memory, h.offset, h.count, h.reach);
  };
  const Hazard received = after_passing(sent);
  EXPECT_EQ(members(received), members(sent));
  EXPECT_FALSE(after_passing({}).offset.has_value());
}

}  // namespace
}  // namespace driftlock::test

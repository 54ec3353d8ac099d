#include <driftlock/core/settings_text.hpp>
#include "src/testing/support.hpp"

#include <cmath>

namespace driftlock::test {
namespace {

std::string refusal_of(const char* overrides) {
  Settings settings;
  return refusal([&] { apply_overrides(settings, overrides); });
}

TEST(Settings, OverridesSetEveryKindOfValueAndLaterOnesWin) {
  Settings s;
  apply_overrides(
      s,
      " run.bz = 2 ; run.bz=+0.1; cluster.wideEdge=0;CLUSTER.O2NOISYPADS=True;"
      "error.y=[1, 2,3,4];error.y[2]=9;processing.simd=sse4;sim.seed=18446744073709551615;");
  EXPECT_EQ(s.run.bz, 0.1F);
  EXPECT_FALSE(s.cluster.wide_edge);
  EXPECT_TRUE(s.cluster.o2_noisy_pads);
  EXPECT_THAT(s.error.y, ElementsAre(1, 2, 9, 4));
  EXPECT_EQ(s.processing.simd, SimdTarget::kSse4);
  EXPECT_EQ(s.sim.seed, UINT64_MAX);
}

TEST(Settings, PrintedValuesReadBackExactly) {
  Settings changed;
  changed.run.drift_per_bin = std::nextafter(0.516F, 1.0F);
  changed.extend.edge = {1.0F / 3, 1e-30F};
  Settings read;
  apply_overrides(read, overrides_between({}, changed));
  EXPECT_EQ(read.run.drift_per_bin, changed.run.drift_per_bin);
  EXPECT_EQ(read.extend.edge, changed.extend.edge);
  EXPECT_NO_THROW(validate(Settings{}));
}

TEST(Settings, ABadOverrideChangesNothing) {
  Settings s;
  refusal([&] { apply_overrides(s, "run.bz=1;cluster.peakCut=256"); });
  EXPECT_EQ(overrides_between({}, s), "");
}

TEST(Settings, RefusalsNameTheKeyAndWhatIsExpected) {
  EXPECT_THAT(refusal_of("cluster.peekCut=4"), HasSubstr("did you mean 'cluster.peakCut'?"));
  EXPECT_EQ(refusal_of("cluster.peakCut=3.5"),
            "cluster.peakCut is '3.5'; expected: integer from 0 to 255");
  EXPECT_THAT(refusal_of("run.bz=nan"), HasSubstr("number from -20 to 20"));
  EXPECT_THAT(refusal_of("run.bz="), HasSubstr("run.bz is ''"));
  EXPECT_THAT(refusal_of("run.bz"), HasSubstr("not of the form"));
  EXPECT_THAT(refusal_of("=1"), HasSubstr("unknown setting ''"));
  EXPECT_THAT(refusal_of("cluster.fragmentLength=100"), HasSubstr("a multiple of 8"));
  EXPECT_THAT(refusal_of("error.y=[1,2]"), HasSubstr("list of 4"));
  EXPECT_THAT(refusal_of("error.y[4]=1"), HasSubstr("elements [0] to [3]"));
  EXPECT_THAT(refusal_of("error.y[=1"), HasSubstr("elements [0] to [3]"));
  EXPECT_THAT(refusal_of("run.bz[0]=1"), HasSubstr("not a list"));
  EXPECT_THAT(refusal([] { validate(Settings{.follow = {.max_gap = -1}}); }),
              HasSubstr("follow.maxGap"));
}

}  // namespace
}  // namespace driftlock::test

// The merger's formulas against algebra and geometry in double precision.

#include "src/core/tests/helix_samples.hpp"

#include <numbers>

namespace driftlock::test {
namespace {

TrackState some_leg_state(float sin_phi, float q_over_pt) {
  return {100,   3,      40,    sin_phi, 0.2F,  q_over_pt, 0,     0.04F, 2e-3F,
          1e-3F, -0.01F, 3e-3F, 0.2F,    0.05F, 1e-3F,     2e-3F, 0};
}

TEST(MergingFormulas, AMinimumIonisingPionLosesAboutTwoKevInEachCm) {
  TrackState t = some_leg_state(0, 2);
  t.dz_ds = 0;
  const double momentum = 0.5;
  const double beta = momentum / std::hypot(momentum, 0.13957);
  const f::GasEffect<float> gas = f::gas_effect(t, 1);
  EXPECT_NEAR(gas.loss * momentum * beta, 1.75e-6, 0.05e-6);
  EXPECT_NEAR(std::sqrt(200 * gas.angle2), 0.011 / (beta * momentum) * std::sqrt(200 / 28811.7),
              1e-6);

  const TrackState before = t;
  f::cross_gas(t, 100, f::gas_effect(t, 0), true);
  EXPECT_EQ(t, before);
  f::cross_gas(t, 100, gas, true);
  EXPECT_GT(t.q_over_pt, 2.0005F);
  f::cross_gas(t, -100, gas, true);
  EXPECT_NEAR(t.q_over_pt, 2, 1e-5);
  EXPECT_NEAR(t.c_tt - before.c_tt, 200 * gas.angle2, 1e-9);
}

TEST(MergingFormulas, GasActsOnTheWholeMomentumAndItsLossLevelsOff) {
  for (const double pt : {0.1, 0.4, 3.0, 90.0}) {
    const double p = pt * std::hypot(1, 0.75);
    const double energy = std::hypot(p, 0.13957);
    const double beta = p / energy;
    const double beta_gamma = std::min(p / 0.13957, 400.0);
    const double loss = 3 * 1.025e-3 * 0.153e-3 *
                        (std::log(5940 * beta_gamma * std::min(beta_gamma, 3.5)) / beta / beta - 1);
    const auto gas = f::gas_effect(TrackStateOf<double>{.dz_ds = 0.75, .q_over_pt = -1 / pt}, 3);
    EXPECT_THAT(gas.angle2, close_to(3 * std::pow(0.011 / (beta * p), 2) / 28811.7));
    EXPECT_THAT(gas.loss, close_to(loss / (beta * p)));
    EXPECT_THAT(gas.straggling, close_to(std::pow(0.0007 / (beta * p), 2) * loss));
  }
}

TEST(MergingFormulas, TheChiSquareOfTwoStatesIsTheQuadraticForm) {
  // With d = C w, the form d' C^-1 d is d' w.
  TrackState a = some_leg_state(0.3F, 10);
  a.z_offset = 5;
  const std::array<double, 5> w{3, -40, 2, 5, -20};
  const double yy = 2 * a.c_yy + 0.01, ss = 2 * a.c_ss + 1e-5, qq = 2 * a.c_qq + 0.04;
  const double zz = 2 * a.c_zz + 0.01, tt = 2 * a.c_tt + 1e-5;
  const std::array<double, 5> d{yy * w[0] + 2 * a.c_ys * w[1] + 2 * a.c_yq * w[2],
                                2 * a.c_ys * w[0] + ss * w[1] + 2 * a.c_sq * w[2],
                                2 * a.c_yq * w[0] + 2 * a.c_sq * w[1] + qq * w[2],
                                zz * w[3] + 2 * a.c_zt * w[4], 2 * a.c_zt * w[3] + tt * w[4]};
  TrackState b = a;
  b.y += d[0];
  b.sin_phi += d[1];
  b.q_over_pt += d[2];
  b.z += d[3] - 2;
  b.z_offset += 2;
  b.dz_ds += d[4];
  double expected = 0;
  for (std::size_t i = 0; i < d.size(); ++i) expected += d[i] * w[i];
  EXPECT_NEAR(f::state_chi2(a, b), expected, 1e-4 * expected);
}

TEST(MergingFormulas, AHelixHasOneSignatureAlongItsWayAndInTheNextSector) {
  const TrackState start = some_leg_state(0.3F, 3);
  TrackState later = start;
  ASSERT_TRUE(f::transport_arc(later, 170, kField, true));
  ASSERT_TRUE(f::rotate_to_neighbour(later, 1, true));
  const f::Signature seen = f::seen_from(f::signature_of(start, kField), 1, false);
  EXPECT_LT(f::centre_distance2(seen, f::signature_of(later, kField)), 1e-12);
  EXPECT_LT(f::segment_chi2(start, later, 1, false, kField), 1e-4);
  EXPECT_GT(f::segment_chi2(start, later, 0, false, kField), 1000);
}

TEST(MergingFormulas, ADeviationIsFromTheWeightedMeanOfBothPredictions) {
  const f::Deviation<double> d = f::axis_deviation(4.0, 0.25, 1.0, 1.0, 5.0, 3.0);
  EXPECT_DOUBLE_EQ(d.chi2, 4);  // From 2, whose variance is 0.75.
  EXPECT_DOUBLE_EQ(d.miss2, 4 - 9 * 0.75);

  const TrackStateOf<double> t{.y = 1, .z = 11, .z_offset = 300, .c_yy = 1, .c_zz = 2};
  const auto both = f::deviation_of<double>(t, {{5, 15}, {3, 6}}, {4, 316}, {0.25, 0.5});
  EXPECT_DOUBLE_EQ(both.y.chi2, 4);
  EXPECT_DOUBLE_EQ(both.z.chi2, 8);
}

TEST(MergedTracks, IndicesThatNameNothingAreRefused) {
  MergedTracks good{{MergedTrack{}}, {{{0, 1}, {1}}}, {{{0, 1}, {0}}}, {0, kClaimAttached}};
  validate(good);
  const auto fault = [&](const std::function<void(MergedTracks&)>& spoil) {
    MergedTracks bad = good;
    spoil(bad);
    return refusal([&] { validate(bad); });
  };
  EXPECT_THAT(fault([](MergedTracks& t) { t.rejected.value[0] = 2; }),
              HasSubstr("merged track 0 names cluster 2, but there are 2"));
  EXPECT_THAT(fault([](MergedTracks& t) { t.records[0].sector = 36; }), HasSubstr("sector 36"));
  EXPECT_THAT(fault([](MergedTracks& t) { t.records[0].primary = 1; }), HasSubstr("primary leg 1"));
  EXPECT_THAT(fault([](MergedTracks& t) { t.attachment[1] += 1; }),
              HasSubstr("the attachment of cluster 1 names track 1"));
  EXPECT_THAT(fault([](MergedTracks& t) { t.clusters = {}; }), HasSubstr("cluster index"));
}

}  // namespace
}  // namespace driftlock::test

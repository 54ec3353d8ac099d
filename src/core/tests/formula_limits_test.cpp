// Which side of each limit a value on it belongs to. Every back end has to decide alike.

#include "src/core/tests/helix_samples.hpp"

namespace driftlock::test {
namespace {

float above(float x) { return std::nextafter(x, INFINITY); }
float below(float x) { return std::nextafter(x, -INFINITY); }

TEST(FormulaLimits, TheFirstOfTwoEqualNumbersIsTheLesserAndTheGreater) {
  EXPECT_TRUE(std::signbit(f::lesser(-0.0F, 0.0F)));
  EXPECT_TRUE(std::signbit(f::greater(-0.0F, 0.0F)));
  EXPECT_FALSE(std::signbit(f::clamped(-0.0F, 0.0F, 1.0F)));
  EXPECT_EQ(f::clamped(NAN, 2.0F, 3.0F), 2);
}

TEST(FormulaLimits, TransportGoesUpToTheSteepestAngleAndTheUpdateStopsShortOfIt) {
  const auto arc = [](float sin_phi) {
    TrackState t = some_track(sin_phi);
    return f::transport_arc(t, t.x, kField, true);
  };
  EXPECT_TRUE(arc(-kMaxSinPhi));
  EXPECT_FALSE(arc(above(kMaxSinPhi)));
  const auto line = [](float sin_phi, float about_cos) {
    TrackState t = some_track(sin_phi);
    return f::transport_linear(t, t.x, {1, about_cos}, kField, 0.9F, true);
  };
  EXPECT_TRUE(line(0.9F, f::kMinCosPhi));
  EXPECT_FALSE(line(above(0.9F), 1));
  EXPECT_FALSE(line(0.9F, below(f::kMinCosPhi)));
  const auto update = [](float sin_phi, f::YZ<float> variance) {
    TrackState t{.sin_phi = sin_phi};
    return f::kalman_update(t, {0, 0}, variance, true, true);
  };
  EXPECT_TRUE(update(below(kMaxSinPhiInSearch), {1e-8F, 1e-8F}));
  EXPECT_FALSE(update(kMaxSinPhiInSearch, {1, 1}));
  EXPECT_FALSE(update(0, {below(1e-8F), 1}));
  EXPECT_FALSE(update(0, {1, below(1e-8F)}));
}

TEST(FormulaLimits, RotationGoesUpToTheSteepestAngleAndNeverBackwards) {
  float steepest = 0;
  for (int step = 0; step < 1 << 14; ++step) {  // Every float from there on.
    TrackState t = some_track(0.923F + std::ldexp(static_cast<float>(step), -24));
    if (f::rotate_to_neighbour(t, -1, true)) steepest = std::max(steepest, t.sin_phi);
  }
  EXPECT_EQ(steepest, kMaxSinPhi);
  TrackState t = some_track(0.99F);
  EXPECT_FALSE(f::rotate_to_neighbour(t, -1, true));
  t.sin_phi = 1;
  EXPECT_FALSE(f::rotate_to_neighbour(t, 1, true));
}

TEST(FormulaLimits, TheFieldCagesTermsEndAtTheirReach) {
  const ErrorSettings error{.cage_radius = {85, 80}, .cage_decay = 0.5F};
  const auto variance = [&](float x, float z, float side) {
    return f::cage_variance(TrackState{.x = x, .z = z}, side, error);
  };
  EXPECT_EQ(variance(below(85), 5, 1), 5);
  EXPECT_THAT(variance(85, 5, 1), close_to(0.25 * std::exp(-5), 1e-4));
  EXPECT_GT(variance(below(98), 5, 1), 0);
  EXPECT_EQ(variance(98, 5, 1), 0);
  EXPECT_GT(variance(below(99), 9, -1), 0);
  EXPECT_EQ(variance(99, 9, -1), 0);
}

TEST(FormulaLimits, TightTracksNeedFewerHits) {
  const TrackingModel model(Settings{.run = {.last_time_bin = 100}});
  const auto hits = [&](float q) { return f::minimum_hits(some_track(0, -q), model); };
  EXPECT_THAT((std::array{hits(5), hits(above(5)), hits(10), hits(above(10))}),
              ElementsAre(29, 15, 15, 10));
}

TEST(FormulaLimits, ASaneStateIsFiniteWithPositiveVariancesBeyondHalfAMetre) {
  const auto is_sane_with = [](float TrackState::*member, float value) {
    TrackState t = some_track();
    t.*member = value;
    return f::is_sane(t);
  };
  for (const auto member : kStateMembers<float>) EXPECT_FALSE(is_sane_with(member, INFINITY));
  for (const auto member : {&TrackState::c_yy, &TrackState::c_zz, &TrackState::c_ss,
                            &TrackState::c_tt, &TrackState::c_qq}) {
    EXPECT_TRUE(is_sane_with(member, above(0)));
    EXPECT_FALSE(is_sane_with(member, 0));
  }
  EXPECT_TRUE(is_sane_with(&TrackState::x, above(50)));
  EXPECT_FALSE(is_sane_with(&TrackState::x, 50));
}

TEST(FormulaLimits, StatesWithoutAnErrorInOneDirectionAreNoMatch) {
  const TrackState a{.c_ss = 1, .c_qq = 1, .c_tt = 1};
  EXPECT_EQ(f::state_chi2(a, a), 0);
  for (const auto& [member, total] : {std::pair(&TrackState::c_ss, -1e-5F),
                                      {&TrackState::c_qq, 0},
                                      {&TrackState::c_tt, -1e-5F}}) {
    TrackState b = a;
    b.*member = total / 2;
    EXPECT_EQ(f::state_chi2(b, b), f::kNoMatch);
  }
}

TEST(FormulaLimits, SegmentsMatchUpToTheirReach) {
  TrackState next = some_track();
  next.z += 4;
  EXPECT_LT(f::segment_chi2(some_track(), next, 0, false, kField), f::kNoMatch);
  next.y += 20;  // At the same x it counts as further on.
  next.z += 12;
  EXPECT_LT(f::segment_chi2(some_track(), next, 0, false, kField), f::kNoMatch);
}

TEST(FormulaLimits, OfTwoEndsAtOneHeightTheInnerAnchorsATrack) {
  TrackState t = some_track(0.9F);
  f::reanchor(t, {110, 0, 400}, {120, 0, 400}, TrackingModel(uneven_settings()));
  EXPECT_THAT(t.z_offset, close_to(400 - 0.5210953 * 110));
}

TEST(FormulaLimits, ATrackTooTightToComeFromTheBeamLineIsAnchoredByItsHits) {
  TrackingModel model(uneven_settings());
  model.field = 1.0F / 64;
  const auto offset_at = [&](float q_over_pt) {
    TrackState t{.x = 128, .sin_phi = 0.9F, .dz_ds = 0.1F, .q_over_pt = q_over_pt, .z_offset = 400};
    f::reanchor(t, {110, 0, 400}, {120, 0, 401}, model);
    return t.z_offset;
  };
  EXPECT_THAT(offset_at(1), close_to(400 - 0.5210953 * 110));
  EXPECT_THAT(offset_at(below(1)), close_to(400 - 0.1 * 64 * std::numbers::pi, 1e-4));
}

TEST(FormulaLimits, EachFieldOfAClusterAndOfAPredictionStaysWithinItsOwnRange) {
  const Cluster largest = f::truncated({0, 0, 255, 255, 65535, 65535}, CompressSettings{});
  EXPECT_EQ(largest, (Cluster{0, 0, 255, 255, 1023, 25599}));
  const f::ModelRow<float> row = f::model_row(row_geometry()[0], 0);
  for (const float far : {-1e9F, 1e9F}) {
    const f::PackedPosition<float> predicted = f::predict(TrackState{.y = far, .z = far}, row);
    EXPECT_EQ(predicted.pad, far > 0 ? 138 * 64 : 0);
    EXPECT_EQ(predicted.time, far > 0 ? -8388608 : 8388608);
  }
  EXPECT_THAT((std::array{f::by_chamber(133.0F, 1, 2, 3), f::by_chamber(170.0F, 1, 2, 3)}),
              ElementsAre(2, 3));
}

TEST(FormulaLimits, ATrackOnASectorsBorderStaysInThatSector) {
  TrackState t = some_track();
  t.x = 83;
  t.y = 83 * kTanHalfSector;
  const MergedTrack track = f::finished_track({t, t}, 0, MergingModel(uneven_settings(kTriggered)));
  EXPECT_EQ(track.sector, 0);
  // A turn into the neighbour and back would have rounded these.
  EXPECT_EQ(std::tuple(track.state.y, track.state.sin_phi, track.state.c_ys, track.state.c_ss),
            std::tuple(t.y, t.sin_phi, t.c_ys, t.c_ss));
}

TEST(FormulaLimits, ATrackPointsAtTheBeamLineUpToButNotAtItsLimit) {
  const auto offset_at = [](float sin_phi) {
    // So near the beam line, its bend is too small to round anything.
    TrackState t{.x = 1e-6F, .sin_phi = sin_phi, .z_offset = 390};
    f::reanchor(t, {110, 0, 400}, {120, 0, 401}, TrackingModel(uneven_settings()));
    return t.z_offset;
  };
  EXPECT_EQ(offset_at(below(0.2F)), 390);
  EXPECT_THAT(offset_at(0.2F), close_to(400 - 0.5210953 * 110));
}

TEST(FormulaLimits, ATrackPointsAtTheBeamLineWithinAFixedRangeOfEitherCircle) {
  TrackingModel model(uneven_settings());
  model.field = 1.0F / 125;
  // At 125 cm and an azimuth with a sine of 0.6, circles of that radius head at 30 degrees to it.
  const auto points_at_beam_line = [&](double sin_phi, float q_over_pt = 1) {
    TrackState t{100, 75, 0, static_cast<float>(sin_phi), 0, q_over_pt, 390};
    f::reanchor(t, {110, 0, 400}, {120, 0, 401}, model);
    return t.z_offset == 390;
  };
  const double left = std::sin(std::asin(0.6) + std::numbers::pi / 6);
  const double right = std::sin(std::asin(0.6) - std::numbers::pi / 6);
  EXPECT_TRUE(points_at_beam_line(left - 0.199));
  EXPECT_FALSE(points_at_beam_line(left - 0.201));
  EXPECT_TRUE(points_at_beam_line(right + 0.199));
  EXPECT_FALSE(points_at_beam_line(right + 0.201));
  // One that heads straight out counts as bent to the right.
  EXPECT_FALSE(points_at_beam_line(0.6F, 0.5F));
  EXPECT_TRUE(points_at_beam_line(above(0.6F), 0.5F));
}

}  // namespace
}  // namespace driftlock::test

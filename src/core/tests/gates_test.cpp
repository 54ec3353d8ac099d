// The oracles, the reference and the kernels all call the same formulas to decide which segments
// match and which tracks are kept, so comparing them cannot show a mistake there. These tests hold
// those formulas to statements of their own, in double precision and on generated inputs.

#include <driftlock/core/formulas/merging.hpp>
#include "src/core/tests/exact_helix.hpp"
#include "src/testing/support.hpp"

#include <algorithm>
#include <map>
#include <random>

namespace driftlock::test::exact {
namespace {

constexpr int kDraws = 5000;
/// Curvature in 1/cm for each kG and c/GeV, from the speed of light.
constexpr double kBendPerKg = 2.99792458e-4;

/// What `segment_chi2` must give. If it is no match, `outcome` tells which rule says so.
struct Match {
  std::string outcome;
  double chi2 = 0;
};

Match match_of(const TrackState& end, const TrackState& next, int turn, bool across, double field) {
  // Floats may decide either way this near to a limit.
  const auto is_near = [](double value, double limit) {
    return std::fabs(value - limit) < 5e-4 * limit;
  };
  const double steepest = std::asin(0.999);
  const double heading = std::fabs(std::asin(double{end.sin_phi}) - turn * kSectorRad);
  if (is_near(heading, steepest)) return {"borderline"};
  if (heading > steepest) return {"it runs along the rows"};
  Estimate a = turned(estimate_of(end), turn);
  Estimate b = estimate_of(next);

  const double chord = std::hypot(b.x - a.x, b.value[kY] - a.value[kY]);
  const double rise = std::copysign(chord, b.x - a.x) * a.value[kDzDs];
  const double miss = std::fabs(b.value[kZ] - a.value[kZ] - rise);
  const double reach = 4 + chord / 20 + (across ? 2.2 : 0.2) * std::fabs(rise);
  if (is_near(miss, reach) || std::fabs(b.x - a.x) < 1e-3) return {"borderline"};
  if (miss > reach) return {"too far in z"};

  if (across) {
    a.value[kDzDs] *= -1;
    a.covariance = transformed(a.covariance, diagonal({1, 1, 1, 1, -1}));
    a.covariance[kZ][kZ] += 0.5 + std::pow(2 * (b.x - a.x) * a.value[kDzDs], 2);
  }
  const double halfway = (a.x + b.x) / 2;
  for (Estimate* const each : {&a, &b}) {
    const double sin_phi =
        std::fabs(each->value[kSinPhi] - field * each->value[kQOverPt] * (halfway - each->x));
    if (is_near(sin_phi, 0.999)) return {"borderline"};
    if (sin_phi > 0.999) return {"it turns back"};
    *each = moved_to(*each, halfway, field);
  }

  Vector difference{};
  Matrix sum = diagonal({0.01, 1e-5, std::pow(a.value[kQOverPt] / 50, 2), 0.01, 1e-5});
  for (int i = 0; i < kParameters; ++i) {
    difference[i] = b.value[i] - a.value[i];
    for (int j = 0; j < kParameters; ++j) sum[i][j] += a.covariance[i][j] + b.covariance[i][j];
  }
  const double chi2 = chi2_of(difference, sum);
  return {chi2 < 30 ? "close" : "distant", chi2};
}

/// A particle from the middle of the beam line, on side A or mirrored onto it.
struct Primary {
  double azimuth, curvature, dz_ds;

  /// Half the angle by which it has turned when it is `radius` from the beam line.
  [[nodiscard]] double half_turn(double radius) const { return std::asin(curvature * radius / 2); }
  /// On one side's circle of sectors, which goes on beyond 0 and 17.
  [[nodiscard]] int sector_at(double radius) const {
    return static_cast<int>(std::floor((azimuth + half_turn(radius)) / kSectorRad));
  }
  /// In the frame of the sector that holds it there. It lacks q/pT and errors.
  [[nodiscard]] Estimate at(double radius) const {
    const double angle = azimuth + half_turn(radius) - (sector_at(radius) + 0.5) * kSectorRad;
    const double arc = curvature == 0 ? radius : 2 * half_turn(radius) / curvature;
    return {radius * std::cos(angle),
            {radius * std::sin(angle), std::sin(angle + half_turn(radius)), 0, arc * dz_ds, dz_ds}};
  }
  /// Where it crosses the planes at `x` of all sectors, which form a polygon.
  [[nodiscard]] double radius_at(double x) const {
    double inside = x;
    double outside = x / std::cos(kSectorRad / 2);
    for (int step = 0; step < 40; ++step) {
      const double middle = (inside + outside) / 2;
      (at(middle).x < x ? inside : outside) = middle;
    }
    return inside;
  }
};

class Gates : public ::testing::Test {
 protected:
  /// The standard fixes this generator's numbers, but not those of its distributions.
  float between(double lowest, double highest) {
    return static_cast<float>(lowest + (highest - lowest) * std::ldexp(random_(), -32));
  }
  float within(double size) { return between(-size, size); }
  float power_of_ten(double lowest, double highest) {
    return std::pow(10.0F, between(lowest, highest));
  }
  std::uint32_t below(std::size_t count) { return random_() % count; }

  /// A sane state. Its correlations are below 1/2, so its covariance is positive definite.
  TrackState any_state() {
    TrackState t{between(85, 240), within(14), between(0, 250),  within(0.99),
                 within(1.5),      within(15), between(-50, 500)};
    t.c_yy = power_of_ten(-4, -1);
    t.c_ss = power_of_ten(-7, -3);
    t.c_qq = power_of_ten(-4, 0);
    t.c_zz = power_of_ten(-4, -1);
    t.c_tt = power_of_ten(-7, -3);
    t.c_ys = within(0.45) * std::sqrt(t.c_yy * t.c_ss);
    t.c_yq = within(0.45) * std::sqrt(t.c_yy * t.c_qq);
    t.c_sq = within(0.45) * std::sqrt(t.c_ss * t.c_qq);
    t.c_zt = within(0.45) * std::sqrt(t.c_zz * t.c_tt);
    return t;
  }

  /// A state further along the same helix, which is off by anything from nothing to very much.
  TrackState continuation_of(const TrackState& end, int turn, bool across, double field) {
    const Estimate start = turned(estimate_of(end), turn);
    TrackState next = any_state();
    next.x = static_cast<float>(start.x + between(-5, 40));
    Vector v = along_helix(start.value, next.x - start.x, field);
    if (std::isnan(v[kY])) v = start.value;  // The helix does not get that far.
    const float blur = power_of_ten(-1, 2.5);
    next.y = static_cast<float>(v[kY] + blur * within(0.1));
    next.sin_phi = static_cast<float>(std::clamp(v[kSinPhi] + blur * within(0.005), -0.99, 0.99));
    next.q_over_pt = static_cast<float>(v[kQOverPt] + blur * within(0.05));
    next.z = static_cast<float>(v[kZ] + blur * within(0.2) - next.z_offset);
    next.dz_ds = static_cast<float>((across ? -v[kDzDs] : v[kDzDs]) + blur * within(0.005));
    return next;
  }

  /// The particle's state at `radius`, if its collision lies at `z_offset` along the frame.
  TrackState state_of(const Primary& particle, double radius, float q_over_pt, float z_offset) {
    const Estimate e = particle.at(radius);
    TrackState t = any_state();
    t.x = static_cast<float>(e.x);
    t.y = static_cast<float>(e.value[kY]);
    t.z = static_cast<float>(e.value[kZ]);
    t.sin_phi = static_cast<float>(e.value[kSinPhi]);
    t.dz_ds = static_cast<float>(e.value[kDzDs]);
    t.q_over_pt = q_over_pt;
    t.z_offset = z_offset;
    return t;
  }

 private:
  std::mt19937 random_;
};

TEST_F(Gates, TwoSegmentsHaveTheChi2OfTheirDifferenceHalfwayOrNoMatch) {
  std::map<std::string, int> seen;
  for (int draw = 0; draw < kDraws && !HasFailure(); ++draw) {
    const auto field = static_cast<float>(kBendPerKg * within(6));
    const int turn = static_cast<int>(below(3)) - 1;
    const bool across = below(4) == 0;
    const TrackState end = any_state();
    const TrackState next = continuation_of(end, turn, across, field);
    const Match expected = match_of(end, next, turn, across, field);
    const float chi2 = formulas::segment_chi2(end, next, turn, across, field);
    ++seen[expected.outcome];
    if (expected.outcome == "close" || expected.outcome == "distant") {
      EXPECT_NEAR(chi2, expected.chi2, 2e-3 * (1 + expected.chi2)) << "draw " << draw;
    } else if (expected.outcome != "borderline") {
      EXPECT_EQ(chi2, formulas::kNoMatch) << "draw " << draw << ": " << expected.outcome;
    }
  }
  for (const char* outcome :
       {"close", "distant", "it runs along the rows", "too far in z", "it turns back"})
    EXPECT_GT(seen[outcome], 20) << outcome;
}

TEST_F(Gates, TheHitsThatATrackNeedsFollowFromItsRadiusOfCurvature) {
  constexpr double kNominalKg = 5.00668;
  const auto radius_cm = [](double pt_gev, double kg) { return pt_gev / (kBendPerKg * kg); };
  std::map<std::uint32_t, int> seen;
  for (int draw = 0; draw < kDraws && !HasFailure(); ++draw) {
    const float bz = below(4) == 0 ? within(0.2) : within(10);
    const TrackState t = any_state();
    // A field too weak to measure a momentum counts as the nominal one.
    const double radius =
        radius_cm(1 / std::fabs(t.q_over_pt), std::fabs(bz) > 0.1 ? std::fabs(bz) : kNominalKg);
    const auto hits_at = [&](double own) -> std::uint32_t {
      if (own < radius_cm(0.1, kNominalKg)) return 10;
      return own < radius_cm(0.2, kNominalKg) ? 15 : 29;
    };
    const std::uint32_t hits = formulas::minimum_hits(t, TrackingModel({.run = {bz, kTriggered}}));
    EXPECT_THAT(hits, ::testing::AnyOf(hits_at(radius * 0.99999), hits_at(radius * 1.00001)))
        << "draw " << draw;
    ++seen[hits];
  }
  EXPECT_EQ(seen.size(), 3);
}

TEST_F(Gates, AStateIsSaneIfItIsFiniteBeyond50CmAndHasPositiveVariances) {
  using Limits = std::numeric_limits<float>;
  const std::array odd_values{Limits::quiet_NaN(),
                              -Limits::quiet_NaN(),
                              Limits::infinity(),
                              -Limits::infinity(),
                              Limits::max(),
                              Limits::lowest(),
                              Limits::denorm_min(),
                              0.0F,
                              -0.0F,
                              -1.0F,
                              50.0F,
                              std::nextafter(50.0F, 51.0F)};
  for (const auto spoiled : kStateMembers<float>) {
    for (const float value : odd_values) {
      TrackState t = any_state();
      ASSERT_TRUE(formulas::is_sane(t));
      t.*spoiled = value;
      const bool is_sane = std::isfinite(double{value}) && t.x > 50.0 &&
                           std::min<double>({t.c_yy, t.c_zz, t.c_ss, t.c_tt, t.c_qq}) > 0;
      EXPECT_EQ(formulas::is_sane(t), is_sane) << ::testing::PrintToString(t);
    }
  }
}

TEST_F(Gates, AFinishedTrackIsWhereItsParticleCrossesTheReferencePlanes) {
  int sector_changes = 0;
  for (int draw = 0; draw < kDraws && !HasFailure(); ++draw) {
    SCOPED_TRACE(draw);
    const bool is_continuous = below(2) == 0;
    Settings settings{.run = {.bz = within(5), .last_time_bin = is_continuous ? 9000 : kTriggered}};
    settings.run.material = 0;
    const float x = settings.fit.reference_x = between(60, 110);
    const float q_over_pt = within(5);
    const Primary particle{between(0, 2 * std::numbers::pi),
                           -kBendPerKg * settings.run.bz * q_over_pt, between(0.05, 1)};
    const std::uint32_t first_sector = below(2) * 18;
    const double side = first_sector == 0 ? 1 : -1;
    const auto sector_at = [&](double radius) {
      return first_sector + (particle.sector_at(radius) + 18) % 18;
    };

    const float collision = is_continuous ? between(0, 500) : 0;
    const double inner = between(86, 130);
    LegFit fit{state_of(particle, inner, q_over_pt, collision),
               state_of(particle, 150, q_over_pt, collision), sector_at(inner), sector_at(150)};
    // In continuous time a fit knows only the sum of z and its offset.
    const float shift = is_continuous ? within(50) : 0;
    fit.inner.z += shift;
    fit.inner.z_offset -= shift;

    const double radius = particle.radius_at(x);
    const Vector expected = particle.at(radius).value;
    if (x * std::tan(kSectorRad / 2) - std::fabs(expected[kY]) < 0.01) continue;  // At a corner.
    const MergedTrack track = formulas::finished_track(fit, draw, MergingModel(settings));
    const TrackState& t = track.state;
    EXPECT_THAT((std::array{track.sector, track.crosses_electrode, track.leg, track.primary}),
                ElementsAre(sector_at(radius), 0, 0, draw));
    EXPECT_THAT((std::array{t.x, t.q_over_pt}), ElementsAre(x, q_over_pt));
    EXPECT_NEAR(t.y, expected[kY], 1e-3);
    EXPECT_NEAR(t.sin_phi, expected[kSinPhi], 1e-5);
    EXPECT_NEAR(t.dz_ds, side * expected[kDzDs], 1e-6);
    EXPECT_NEAR(t.z, side * expected[kZ], 5e-3);
    EXPECT_NEAR(t.z_offset, side * collision, 5e-3);
    sector_changes += track.sector != fit.inner_sector ? 1 : 0;
  }
  EXPECT_GT(sector_changes, 100);
}

TEST_F(Gates, AFinishedTrackHasItsErrorsAtTheReferencePlaneOrStaysIfItCannotGetThere) {
  int moves = 0;
  int stays = 0;
  for (int draw = 0; draw < kDraws && !HasFailure(); ++draw) {
    SCOPED_TRACE(draw);
    Settings settings{.run = {.bz = within(6), .last_time_bin = kTriggered, .material = 0}};
    const auto [common_y, common_z] = settings.fit.common_error = {between(0, 1), between(0, 1)};
    const double field = kBendPerKg * settings.run.bz;
    const double x = settings.fit.reference_x;
    const TrackState inner = any_state();
    const double sin_phi = std::fabs(inner.sin_phi - field * inner.q_over_pt * (x - inner.x));
    const bool turns_back = sin_phi > 1;
    Estimate expected = estimate_of(inner);
    if (!turns_back) {
      if (sin_phi > 0.99) continue;
      expected = moved_to(expected, x, field);
      if (std::fabs(expected.value[kY]) > 0.99 * x * std::tan(kSectorRad / 2)) continue;
    }
    ++(turns_back ? stays : moves);
    expected.covariance[kY][kY] += common_y * common_y;
    expected.covariance[kZ][kZ] += common_z * common_z;

    const Estimate found =
        estimate_of(formulas::finished_track({inner, inner}, 0, MergingModel(settings)).state);
    EXPECT_EQ(found.x, expected.x);
    for (int i = 0; i < kParameters; ++i) {
      EXPECT_NEAR(found.value[i], expected.value[i], 2e-3) << i;
      for (int j = 0; j <= i; ++j) {
        const double size = std::sqrt(expected.covariance[i][i] * expected.covariance[j][j]);
        EXPECT_NEAR(found.covariance[i][j], expected.covariance[i][j], 1e-4 * size) << i << j;
      }
    }
  }
  EXPECT_GT(moves, 100);
  EXPECT_GT(stays, 100);
}

}  // namespace
}  // namespace driftlock::test::exact

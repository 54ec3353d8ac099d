// The back ends and the tracking oracle all share these formulas, so agreement between them says
// nothing about the formulas. These tests hold them against geometry and algebra in double
// precision.

#include "src/base/portable_math.hpp"
#include "src/core/tests/helix_samples.hpp"

namespace driftlock::test {
namespace {

using State = TrackStateOf<double>;
using Vector = std::array<double, 5>;  // y, z, s, t, q
using Matrix = std::array<Vector, 5>;

State some_state(double sin_phi, double q_over_pt) {
  return {100,  3,     40,   sin_phi, 0.6,  q_over_pt, 0,    0.04, 2e-3,
          1e-3, -0.01, 3e-3, 0.2,     0.05, 1e-3,      2e-3, 0};
}

Vector parameters(const State& t) { return {t.y, t.z, t.sin_phi, t.dz_ds, t.q_over_pt}; }

Matrix covariance(const State& t) {
  return {{{t.c_yy, 0, t.c_ys, 0, t.c_yq},
           {0, t.c_zz, 0, t.c_zt, 0},
           {t.c_ys, 0, t.c_ss, 0, t.c_sq},
           {0, t.c_zt, 0, t.c_tt, 0},
           {t.c_yq, 0, t.c_sq, 0, t.c_qq}}};
}

/// The parameters `dx` further along the circle, from angles alone.
Vector along_circle(const Vector& p, double dx) {
  const double curvature = -double{kField} * p[4];
  const double from = std::asin(p[2]);
  const double to = std::asin(p[2] + curvature * dx);
  return {p[0] + (std::cos(from) - std::cos(to)) / curvature, p[1] + p[3] * (to - from) / curvature,
          std::sin(to), p[3], p[4]};
}

/// The covariance after that step, by finite differences. The model keeps its two blocks apart.
Matrix transported_covariance(const State& t, double dx) {
  Matrix jacobian{};
  for (std::size_t j = 0; j < 5; ++j) {
    Vector below = parameters(t);
    Vector above = below;
    below[j] -= 1e-5;
    above[j] += 1e-5;
    for (std::size_t i = j % 2; i < 5; i += 2) {
      jacobian[i][j] = (along_circle(above, dx)[i] - along_circle(below, dx)[i]) / 2e-5;
    }
  }
  Matrix result{};
  for (std::size_t n = 0; n < 625; ++n) {
    const std::size_t i = n % 5;
    const std::size_t j = n / 5 % 5;
    result[i][j] +=
        jacobian[i][n / 25 % 5] * covariance(t)[n / 25 % 5][n / 125] * jacobian[j][n / 125];
  }
  return result;
}

void expect_near(const State& t, const Vector& p, const Matrix& c, double tolerance) {
  for (std::size_t i = 0; i < 5; ++i) {
    EXPECT_NEAR(parameters(t)[i], p[i], tolerance * (1 + std::fabs(p[i]))) << "parameter " << i;
    for (std::size_t j = 0; j < 5; ++j) {
      EXPECT_NEAR(covariance(t)[i][j], c[i][j], tolerance * std::sqrt(c[i][i] * c[j][j]))
          << i << ", " << j;
    }
  }
}

TEST(Formulas, ArcTransportFollowsTheCircleAndItsDerivatives) {
  for (const auto& [sin_phi, q, dx] :
       {std::tuple(0.1, 1.0, 1.5), {-0.8, 9.0, 100.0}, {0.5, -3.0, -60.0}}) {
    const State start = some_state(sin_phi, q);
    State t = start;
    ASSERT_TRUE(f::transport_arc(t, 100 + dx, kField, true));
    expect_near(t, along_circle(parameters(start), dx), transported_covariance(start, dx), 1e-6);
  }
}

TEST(Formulas, LinearTransportAgreesWithTheCircleOverOneRow) {
  const State start = some_state(0.4, 2);
  State t = start;
  ASSERT_TRUE(f::transport_linear(t, 101.0, f::direction_of(t.sin_phi), kField, kMaxSinPhi, true));
  expect_near(t, along_circle(parameters(start), 1), transported_covariance(start, 1), 1e-3);

  State aside = start;  // About another direction, the error is of the second order.
  ASSERT_TRUE(f::transport_linear(aside, 101.0, f::direction_of(0.397), kField, kMaxSinPhi, true));
  EXPECT_NEAR(aside.y, along_circle(parameters(start), 1)[0], 5e-5);
}

TEST(Formulas, AFailedStepChangesNothing) {
  const State start = some_state(0.98, 10);
  State t = start;
  EXPECT_FALSE(f::transport_arc(t, 110.0, kField, true));
  EXPECT_FALSE(f::transport_linear(t, 110.0, f::direction_of(t.sin_phi), kField, kMaxSinPhi, true));
  EXPECT_FALSE(f::kalman_update(t, {5.0, 0.0}, {0.01, 0.01}, true, true));
  EXPECT_FALSE(f::rotate_to_neighbour(t, -1.0, true));
  EXPECT_EQ(t, start);
}

TEST(Formulas, TheKalmanUpdateIsTheMatrixFormForEachMeasurement) {
  State t = some_state(0.2, 1);
  Vector p = parameters(t);
  Matrix c = covariance(t);
  const std::array residual{0.3, -0.2};
  const std::array variance{0.02, 0.03};
  double chi2 = 0;
  for (std::size_t m = 0; m < 2; ++m) {
    const Vector column = c[m];
    const double total = column[m] + variance[m];
    chi2 += residual[m] * residual[m] / total;
    for (std::size_t i = 0; i < 5; ++i) {
      p[i] += column[i] * residual[m] / total;
      for (std::size_t j = 0; j < 5; ++j) c[i][j] -= column[i] * column[j] / total;
    }
  }
  State state_only = t;
  ASSERT_TRUE(f::kalman_update(t, {0.3, -0.2}, {0.02, 0.03}, true, true));
  expect_near(t, p, c, 1e-12);
  EXPECT_NEAR(t.chi2, chi2, 1e-12);
  ASSERT_TRUE(f::kalman_update(state_only, {0.3, -0.2}, {0.02, 0.03}, true, false));
  expect_near(state_only, p, covariance(some_state(0.2, 1)), 1e-12);
}

TEST(Formulas, RotationTurnsPositionAndDirectionByTwentyDegrees) {
  const double angle = portable::kPi / 9;
  State t = some_state(0.3, 1);
  ASSERT_TRUE(f::rotate_to_neighbour(t, 1.0, true));
  EXPECT_NEAR(std::atan2(t.y, t.x), std::atan2(3, 100) - angle, 1e-7);
  EXPECT_NEAR(std::hypot(t.y, t.x), std::hypot(3, 100), 1e-5);
  EXPECT_NEAR(std::asin(t.sin_phi), std::asin(0.3) - angle, 1e-7);
  const double cosines = std::sqrt((1 - t.sin_phi * t.sin_phi) / (1 - 0.09));
  EXPECT_THAT((std::array{t.c_yy, t.c_yq, t.c_ys, t.c_ss, t.c_sq}),
              ElementsAre(close_to(0.04 / cosines / cosines), close_to(-0.01 / cosines), 2e-3,
                          close_to(1e-3 * cosines * cosines), close_to(3e-3 * cosines)));
  ASSERT_TRUE(f::rotate_to_neighbour(t, -1.0, true));
  expect_near(t, parameters(some_state(0.3, 1)), covariance(some_state(0.3, 1)), 1e-6);
}

TEST(Formulas, HitVarianceHasItsAngleDriftAndCageTerms) {
  const TrackingModel model(Settings{.run = {.last_time_bin = kTriggered}});
  State t = some_state(0.6, 1);
  t.x = 86;
  t.z = 6;
  const double drift = (249.725 - 6) / (249.725 * 0.75);
  const double y = 0.0036 + 0.0576 * 0.75 * 0.36 / 0.64 + 0.0144 * drift + 0.1;
  const double z = 0.0036 + 0.0576 * 0.75 * 0.36 / 0.64 + 0.0225 * drift + 0.15;
  const double radial = 0.25 * std::exp(-0.4 * (std::hypot(86, 3) - 83.5));
  const double spot = std::exp(-2 * (0.2 + 1.0 / 8));
  const auto variance = [&](float side, bool settled) {
    return f::hit_variance(t, 0.6, row_geometry()[0], side, model, settled);
  };
  EXPECT_NEAR(variance(1, false).y, y, 1e-6);
  EXPECT_NEAR(variance(1, true).z, z + radial, 1e-5);
  EXPECT_NEAR(variance(-1, true).y, y + radial + spot, 1e-5);
}

TEST(Formulas, ReanchoringPutsATrackFromTheBeamLineAtItsTrueHeight) {
  const TrackingModel model(Settings{.run = {.bz = -5, .last_time_bin = 1000}});
  const Vector p = along_circle({0, 0, 0.05, 0.7, 3}, 120);
  TrackState t{.x = 120,
               .y = static_cast<float>(p[0]),
               .z = 10,
               .sin_phi = static_cast<float>(p[2]),
               .dz_ds = 0.7F,
               .q_over_pt = 3,
               .z_offset = 400};
  f::reanchor(t, {110, 0, 402}, {120, 0, 410}, model);
  EXPECT_NEAR(t.z, p[1], 1e-3);
  EXPECT_NEAR(t.z + t.z_offset, 410, 1e-3);

  t.sin_phi = -0.9F;
  f::reanchor(t, {110, 0, 402}, {120, 0, 410}, model);
  EXPECT_NEAR(402 - t.z_offset, 0.5210953 * 110, 1e-3);
}

}  // namespace
}  // namespace driftlock::test

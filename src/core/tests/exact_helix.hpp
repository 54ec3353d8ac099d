#pragma once

// Tracks in double precision, stated with angles and matrices. It shares no code with the formulas,
// which avoid both.

#include <driftlock/core/tracks.hpp>

#include <cmath>
#include <numbers>

namespace driftlock::test::exact {

inline constexpr double kSectorRad = std::numbers::pi / 9;

enum Parameter { kY, kSinPhi, kQOverPt, kZ, kDzDs, kParameters };
using Vector = std::array<double, kParameters>;
using Matrix = std::array<Vector, kParameters>;

/// A state at the plane `x`. Its z runs along the whole frame.
struct Estimate {
  double x;
  Vector value;
  Matrix covariance;
};

inline Estimate estimate_of(const TrackState& t) {
  return {t.x,
          {t.y, t.sin_phi, t.q_over_pt, double{t.z} + t.z_offset, t.dz_ds},
          {{{t.c_yy, t.c_ys, t.c_yq, 0, 0},
            {t.c_ys, t.c_ss, t.c_sq, 0, 0},
            {t.c_yq, t.c_sq, t.c_qq, 0, 0},
            {0, 0, 0, t.c_zz, t.c_zt},
            {0, 0, 0, t.c_zt, t.c_tt}}}};
}

/// The covariance of new parameters, whose derivatives by the old ones are `jacobian`.
inline Matrix transformed(const Matrix& covariance, const Matrix& jacobian) {
  Matrix result{};
  for (int i = 0; i < kParameters; ++i) {
    for (int j = 0; j < kParameters; ++j) {
      for (int k = 0; k < kParameters; ++k) {
        for (int l = 0; l < kParameters; ++l)
          result[i][j] += jacobian[i][k] * covariance[k][l] * jacobian[j][l];
      }
    }
  }
  return result;
}

inline Matrix diagonal(const Vector& entries) {
  Matrix matrix{};
  for (int i = 0; i < kParameters; ++i) matrix[i][i] = entries[i];
  return matrix;
}

/// The parameters `dx` further along the helix. The chord of an arc has the mean of the directions
/// at its ends.
inline Vector along_helix(Vector v, double dx, double field) {
  const double from = std::asin(v[kSinPhi]);
  v[kSinPhi] -= field * v[kQOverPt] * dx;
  const double half_turn = (std::asin(v[kSinPhi]) - from) / 2;
  const double chord = dx / std::cos(from + half_turn);
  v[kY] += chord * std::sin(from + half_turn);
  v[kZ] += v[kDzDs] * chord * (half_turn == 0 ? 1 : half_turn / std::sin(half_turn));
  return v;
}

/// The derivatives are taken numerically. Those of z by the transverse parameters are left out, as
/// a state has no covariance between the two.
inline Estimate moved_to(const Estimate& e, double x, double field) {
  constexpr double kStep = 1e-6;
  Matrix jacobian{};
  for (int j = 0; j < kParameters; ++j) {
    const auto with_step = [&](double step) {
      Vector changed = e.value;
      changed[j] += step;
      return along_helix(changed, x - e.x, field);
    };
    const Vector above = with_step(kStep);
    const Vector below = with_step(-kStep);
    for (int i = 0; i < kParameters; ++i) {
      if ((i < kZ) == (j < kZ)) jacobian[i][j] = (above[i] - below[i]) / (2 * kStep);
    }
  }
  return {x, along_helix(e.value, x - e.x, field), transformed(e.covariance, jacobian)};
}

/// As the sector `turn` further in azimuth sees it. The errors of the angle, and of the position
/// across the track, stay what they are.
inline Estimate turned(Estimate e, int turn) {
  const double radius = std::hypot(e.x, e.value[kY]);
  const double azimuth = std::atan2(e.value[kY], e.x) - turn * kSectorRad;
  const double from = std::asin(e.value[kSinPhi]);
  const double to = from - turn * kSectorRad;
  const double stretch = std::cos(from) / std::cos(to);
  e.x = radius * std::cos(azimuth);
  e.value[kY] = radius * std::sin(azimuth);
  e.value[kSinPhi] = std::sin(to);
  e.covariance = transformed(e.covariance, diagonal({stretch, 1 / stretch, 1, 1, 1}));
  return e;
}

/// The product of `difference`, the inverse of `covariance` and `difference`, by Gauss and Jordan.
inline double chi2_of(const Vector& difference, Matrix covariance) {
  Vector solution = difference;
  for (int pivot = 0; pivot < kParameters; ++pivot) {
    for (int row = 0; row < kParameters; ++row) {
      if (row == pivot) continue;
      const double factor = covariance[row][pivot] / covariance[pivot][pivot];
      for (int j = 0; j < kParameters; ++j) covariance[row][j] -= factor * covariance[pivot][j];
      solution[row] -= factor * solution[pivot];
    }
  }
  double chi2 = 0;
  for (int i = 0; i < kParameters; ++i) chi2 += difference[i] * solution[i] / covariance[i][i];
  return chi2;
}

}  // namespace driftlock::test::exact

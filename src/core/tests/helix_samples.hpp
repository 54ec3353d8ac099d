#pragma once

// What the tests of the formulas share.

#include <driftlock/core/formulas/merging.hpp>
#include <driftlock/core/formulas/packing.hpp>
#include "src/testing/support.hpp"

#include <numbers>

namespace driftlock::test {

namespace f = formulas;

inline constexpr float kField = -5 * kCurvaturePerKg;

/// No two of its members are equal, so that one cannot stand in for another.
inline TrackState some_track(float sin_phi = 0.3F, float q_over_pt = 2) {
  return {100,   3,      40,    sin_phi, 0.6F,  q_over_pt, 7,       0.04F, 2e-3F,
          1e-3F, -0.01F, 3e-3F, 0.2F,    0.05F, 1.5e-3F,   2.5e-3F, 9};
}

/// The same holds for the entries of each list here.
inline Settings uneven_settings(int last_time_bin = 1000) {
  return {.run = {-5, last_time_bin, 0.5F, 2},
          .follow = {.max_window2 = 30, .window_factor = 0.9F, .y_weight = 3},
          .error = {{0.06F, 0.24F, 0.12F}, {0.07F, 0.21F, 0.15F}, {1.1F, 1.3F}},
          .fit = {.error = {0.0003F, 1.5F, 0.003F, 0.9F},
                  .lone_width2 = {0.115F, 0.13F},
                  .flag_error = {0.001F, 0.004F, 0.02F, 0.015F}}};
}

/// Within what a few roundings of a float explain.
inline auto close_to(double exact, double share = 1e-5) {
  return ::testing::ResultOf([](double value) { return value; },
                             ::testing::DoubleNear(exact, share * std::fabs(exact)));
}

}  // namespace driftlock::test

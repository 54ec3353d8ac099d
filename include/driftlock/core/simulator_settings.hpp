#pragma once

// The simulator's settings, in the form that stage_settings.hpp explains. They lie in core because
// a frame records the settings that it was simulated with.

#include <driftlock/core/stage_settings.hpp>

namespace driftlock {

inline constexpr int kMaxFrames = 1000000;

// clang-format off
#define DRIFTLOCK_SIM_SETTINGS(X) \
  X(std::uint64_t, seed, 1, 0, UINT64_MAX) \
  X(int, frame, 0, 0, kMaxFrames - 1) \
  X(int, tracks, 500, 0, 50000000) \
  X(int, collisions, 1, 1, 1000000) \
  X(float, collision_span, 0, 0, kMaxLastTimeBin) \
  X(float, rate, 0, 0, 10000) \
  X(Floats2, multiplicity, (Floats2{0, 0}), 0, 10000) \
  X(bool, given_particles, false, 0, 1) \
  X(float, vertex_sigma, 5, 0, 50) \
  X(Floats2, eta, (Floats2{-1, 1}), -3, 3) \
  X(Floats2, phi, (Floats2{0, 360}), -360, 720) \
  X(float, pt_min, 0.1F, 0.01F, 1000) \
  X(float, pt_mean, 0.64F, 0.01F, 1000) \
  X(float, pt_tail, 0, 0, 100) \
  X(Floats2, species, (Floats2{0, 0}), 0, 1) \
  X(Floats3, secondaries, (Floats3{0, 0, 0}), 0, 10) \
  X(bool, full_flight, false, 0, 1) \
  X(float, inner_material, 0.1F, 0, 1) \
  X(bool, decays, false, 0, 1) \
  X(Floats3, neutrals, (Floats3{0, 0, 0}), 0, 10) \
  X(bool, by_electron, true, 0, 1) \
  X(float, cloud_jitter, 1, 0, 10) \
  X(float, collisions_per_cm, 14, 0.1F, 1000) \
  X(float, energy_exponent, 2.2F, 1.1F, 10) \
  X(float, energy_limit, 10, 0.1F, 1000) \
  X(float, amplified, 0.528F, 0.01F, 1) \
  X(Floats4, gain, (Floats4{2.98F, 2.98F, 2.98F, 2.98F}), 0, 100) \
  X(float, gain_shape, 1.205F, 1, 100) \
  X(Floats2, diffusion, (Floats2{0.0209F, 0.0221F}), 0, 0.1F) \
  X(float, attachment, 0.00125F, 0, 1) \
  X(float, pad_response, 0, 0, 1) \
  X(float, least_charge, 0.05F, 0.001F, 3) \
  X(float, gain_spread, 0, 0, 1) \
  X(float, dead_pads, 0, 0, 1) \
  X(float, noisy_pads, 0, 0, 1) \
  X(float, distortion, 0, 0, 10) \
  X(float, noise, 1, 0, 100) \
  X(float, pedestal, 0, 0, 500) \
  X(float, ion_tail, 0, 0, 1) \
  X(float, common_mode, 0, 0, 1) \
  X(bool, noise_everywhere, false, 0, 1) \
  X(float, threshold, 3, 0.25F, 1023)

DRIFTLOCK_GROUP_STRUCT(SimSettings, sim, DRIFTLOCK_SIM_SETTINGS)
// clang-format on

}  // namespace driftlock

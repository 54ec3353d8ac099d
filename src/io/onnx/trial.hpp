#pragma once

// Made-up windows, on which a model shows what its graph does not declare.

#include <driftlock/core/nn/network.hpp>

namespace driftlock::io {

/// The trial has groups of windows, each with larger values than the one before. The first is like
/// real windows, and the last drives a logit far from 0.
inline constexpr std::size_t kTrialGroups = 4, kTrialGroupPeaks = 20;

/// A line of `width` values for each peak, group after group.
std::vector<float> trial_windows(std::uint32_t width);

/// The outputs of a network for the trial's windows.
std::vector<float> trial_outputs(const nn::Network& network);

/// Whether a trial's scores vary, and yet stay within 0 and 1, as no logit does.
bool are_probabilities(const std::vector<float>& scores);

}  // namespace driftlock::io

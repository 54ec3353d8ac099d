#pragma once

// Which settings have an effect on a piece of work.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/settings_text.hpp>

namespace driftlock::harness {

/// What a command or a call is about to do.
struct Work {
  std::vector<Stage> stages;
  bool simulates = false;
  /// Whether its clusters reach the user only as a compressed stream.
  bool keeps_only_stream = false;
  /// Whether a file gives the simulation its primaries.
  bool has_given_particles = false;
};

/// Every stage, from raw pages or from digits.
Work whole_chain(bool has_pages);

/// Why a setting, one of `settings`, changes nothing in the work, or nothing if it may.
std::optional<std::string> why_idle(const SettingDescription& setting, const Settings& settings,
                                    const Work& work);

}  // namespace driftlock::harness

#pragma once

#include <driftlock/core/settings.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace driftlock {

struct SettingDescription {
  std::string group;
  std::string key;    ///< With its group: `cluster.peakCut`.
  std::string value;  ///< Reads back exactly.
  std::string default_value;
  std::string range;
};

/// Every setting, in the order of declaration.
std::vector<SettingDescription> describe(const Settings& settings);

/// Sets `group.key` or `group.key[i]`, in any letter case. Throws InputError for an unknown key and
/// for a value of the wrong type or out of range.
void assign(Settings& settings, std::string_view key, std::string_view value);

using Assign = std::function<void(std::string_view key, std::string_view value)>;

/// Gives `assign` each item of `group.key=value;group.key=value`.
void read_overrides(std::string_view overrides, const Assign& assign);

/// Applies `group.key=value;group.key=value`: all of it, or nothing if it throws InputError.
void apply_overrides(Settings& settings, std::string_view overrides);

/// The overrides that turn `base` into `settings`.
std::string overrides_between(const Settings& base, const Settings& settings);

/// Throws InputError if a value is out of range or breaks a rule that a range cannot express.
void validate(const Settings& settings);

/// Throws InputError if the ends of a range are the wrong way round, or if the rows do not fit
/// into the sectors. Each may be set alone, so this is for when all settings are in.
void refuse_reversed_ranges(const Settings& settings);

std::string_view name_of(SimdTarget target);

}  // namespace driftlock

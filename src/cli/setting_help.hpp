#pragma once

#include <driftlock/core/settings_text.hpp>

#include <string_view>

namespace driftlock::cli {

/// The meaning and the unit of a setting. Every setting has a text, and only the command holds
/// them, so changing one rebuilds nothing else.
std::string_view help_of_setting(std::string_view key);

/// The value as people are shown it. A table of rows is too long for that, and is only counted.
std::string brief_value_of(const SettingDescription& setting);

}  // namespace driftlock::cli

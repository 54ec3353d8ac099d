#pragma once

#include <string_view>

namespace driftlock::cli {

/// The meaning and the unit of a setting. Every setting has a text, and only the command holds
/// them, so changing one rebuilds nothing else.
std::string_view help_of_setting(std::string_view key);

}  // namespace driftlock::cli

#pragma once

#include <driftlock/core/settings.hpp>

#include <filesystem>

namespace driftlock::io {

/// Applies a `.json` file, or an INI file under any other name: all of it, or nothing if it throws
/// InputError. Only the keys that it names change.
void apply_settings_file(Settings& settings, const std::filesystem::path& path);

}  // namespace driftlock::io

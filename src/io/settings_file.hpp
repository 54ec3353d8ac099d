#pragma once

#include <driftlock/core/settings_text.hpp>

#include <filesystem>

namespace driftlock::io {

/// A settings file of any other name is INI.
bool is_named_json(const std::filesystem::path& path);

/// Gives `assign` each key and value. An InputError of its own comes to name the place too.
void read_settings_file(const std::filesystem::path& path, const Assign& assign);

}  // namespace driftlock::io

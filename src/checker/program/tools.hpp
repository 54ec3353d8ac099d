#pragma once

// What building a program for either engine needs.

#include "src/base/child.hpp"

#include <filesystem>

namespace driftlock::checker {

using Words = std::vector<std::string>;

/// lib/driftlock
std::filesystem::path support_folder();

/// Its path, or nothing.
std::string find_on_path(const std::string& program);

/// The tool's own temporary files go into `folder`.
ChildJob tool_job(Words command, const std::filesystem::path& folder);

/// Throws InputError.
void write_source(const std::string& path, const std::string& text);

/// A compiler must not take a name for an option or a response file.
std::string as_path(const std::string& file);

/// The options that link these files, or libraries of these names.
Words link_flags_for(const Words& libraries);

/// Where a program that is built in `folder` goes. Links beside it lead to all that lies beside
/// `source`, since a program may look for its data there.
std::filesystem::path place_for_program(const std::filesystem::path& folder,
                                        const std::string& source);

/// Throws InputError with the beginning of a compiler's errors.
[[noreturn]] void refuse_build(const std::string& errors);

}  // namespace driftlock::checker

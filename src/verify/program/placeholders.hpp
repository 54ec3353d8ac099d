#pragma once

// The words of a command, such as {input.h5}, that stand for its files.

#include <filesystem>
#include <vector>

namespace driftlock::verify {

struct Placeholder {
  /// In lower case, and with underscores for hyphens.
  std::string name;
  /// Without its dot.
  std::string suffix;

  [[nodiscard]] std::string text() const {
    return '{' + name + (suffix.empty() ? "" : ".") + suffix + '}';
  }
  /// O2's dump gets a folder of its own, for the files beside it.
  [[nodiscard]] std::filesystem::path path_in(const std::filesystem::path& folder) const;
  bool operator==(const Placeholder&) const = default;
};

/// In the order in which they first occur. Braces that belong to the shell or to a script are none.
std::vector<Placeholder> placeholders_in(const std::string& command);

/// Whether the path means itself wherever it stands in a command: in any quotes or in none, and
/// also in a script that the command hands to an interpreter.
bool is_plain_path(const std::filesystem::path& path);

/// The command with the paths in `folder`, which must be plain.
std::string with_paths(const std::string& command, const std::filesystem::path& folder);

/// The programs and files that the words of the command name, as far as they exist.
std::vector<std::filesystem::path> files_named_in(const std::string& command);

}  // namespace driftlock::verify

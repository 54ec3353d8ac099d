#pragma once

#include <driftlock/core/frame.hpp>

#include <filesystem>

namespace driftlock::verify {

inline constexpr const char* kFailureFolder = "driftlock-failures";

struct SavedInput {
  std::filesystem::path path;
  /// The settings that the file does not hold, as `--set` takes them.
  std::string settings;
};

/// Saves the input of a failure as `stem`-N in `folder`, and replaces no earlier one. It is a file
/// of raw pages if the frame has those, and otherwise a timeframe file. Settings of stages after
/// `last` are left out. Throws InputError.
SavedInput save_input(const Frame& frame, const std::filesystem::path& folder,
                      const std::string& stem, Stage last = Stage::kDecompression);

}  // namespace driftlock::verify

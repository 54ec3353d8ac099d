#pragma once

// The timeframe file: HDF5, with a group for each product. docs/formats.md has the layout.

#include <driftlock/core/frame.hpp>
#include <driftlock/io/output_file.hpp>

namespace driftlock::io {

inline constexpr int kFrameFormatVersion = 1;

/// Whether a group of settings has had a part in what the frame holds.
bool has_shaped(const std::string& group, const Frame& frame);

/// Writes every product of the frame, and the settings that shaped them. The caller commits.
void write_frame(const Frame& frame, OutputFile& file);

/// Which parts of a file to load. Those that it lacks are left absent.
struct FrameParts {
  bool truth = true;
  bool digits = true;
  bool digit_labels = true;
  bool reconstruction = true;

  static FrameParts none() { return {false, false, false, false}; }
};

/// Reads a timeframe file, or a CSV file of digits or of clusters, which may be compressed. The
/// kind is told by the content. Settings that the file does not hold are at their defaults. Throws
/// InputError, naming the file.
Frame read_frame(const std::filesystem::path& path, FrameParts parts = {});

bool is_hdf5(const std::filesystem::path& path);

}  // namespace driftlock::io

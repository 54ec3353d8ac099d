#pragma once

// The timeframe file: HDF5, with a group for each product. docs/formats.md has the layout.

#include <driftlock/core/frame.hpp>
#include <driftlock/core/slices.hpp>
#include <driftlock/io/output_file.hpp>

namespace driftlock::io {

inline constexpr int kFrameFormatVersion = 1;

/// Whether a group of settings has had a part in what the frame holds.
bool has_shaped(const std::string& group, const Frame& frame);

/// Writes a file product by product, so that each can be let go before the next is made. Failures
/// throw InputError.
class FrameWriter {
 public:
  explicit FrameWriter(OutputFile& file);
  ~FrameWriter();
  FrameWriter(const FrameWriter&) = delete;
  FrameWriter& operator=(const FrameWriter&) = delete;

  /// Writes the calibration and those products that are not in the file yet. Any that no one else
  /// holds are let go one by one. Digits go sector by sector, which `progress` is told of.
  /// Returns how many digits it wrote.
  std::size_t add(Frame frame, const Progress& progress = {});
  /// Adds those of the settings that shaped the products. The caller commits.
  void finish(const Settings& settings);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// All of that at once.
std::size_t write_frame(Frame frame, OutputFile& file, const Progress& progress = {});

/// Which parts of a file to load. Those that it lacks are left absent.
struct FrameParts {
  bool truth = true;
  bool digits = true;
  bool digit_labels = true;
  bool reconstruction = true;

  static FrameParts none() { return {false, false, false, false}; }
};

/// Reads a timeframe file, raw pages, or a CSV file of digits or of clusters; the last two may be
/// compressed. Pages are told by their name, and the others by their content. Settings that the
/// file does not hold are at their defaults. Throws InputError, naming the file.
Frame read_frame(const std::filesystem::path& path, FrameParts parts = {});

/// The same, but a timeframe file's products are read, and may be refused, only when they are
/// needed. Its digits are a DigitSource whose estimates are exact.
Frame open_frame(const std::filesystem::path& path, FrameParts parts = {});

bool is_hdf5(const std::filesystem::path& path);

}  // namespace driftlock::io

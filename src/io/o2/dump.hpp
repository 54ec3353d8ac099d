#pragma once

// The files of O2's standalone program: `event.N.dump`, and the settings and calibration in its
// folder. docs/o2-dumps.md has the layout. Failures throw InputError, naming the file.

#include <driftlock/io/frame_file.hpp>

namespace driftlock::io {

/// Tells by the name or else by the first bytes, but never reads from a pipe.
bool is_dump(const std::filesystem::path& path);

/// Whether the event has digits or raw pages.
bool dump_has_digits(const std::filesystem::path& event_file);

/// O2's files that go with an event, whether or not they exist.
std::vector<std::filesystem::path> side_files_of(const std::filesystem::path& event_file);

/// The event's pages or else its digits, and its clusters in canonical order. Conditions that no
/// file beside it gives are unknown. An event without any records has empty digits or empty
/// clusters, as its settings say, and both if it has no settings.
Frame read_dump(const std::filesystem::path& event_file);

/// The same, but digits are read, and may be refused, only when they are needed.
Frame open_dump(const std::filesystem::path& event_file, const FrameParts& parts = {});

/// For later versions, `ca` needs a map of the pads in a file whose layout is not known.
inline constexpr std::uint32_t kLastPageVersionOfCa = 2;

struct DumpOptions {
  /// Whether the frame's clusters are written even though it has pages or digits.
  bool with_clusters = false;
  /// Ends each sector's digits with a spare one, which `ca --encodeZS 0 --zsFilter 0` drops in
  /// place of a real one. It repeats the last cell with no charge, and the reader leaves it out.
  bool spare_digits = false;
  Progress progress;
};

struct DumpWritten {
  std::filesystem::path event_file;
  /// Sentences on where `ca` will see something else than the frame holds.
  std::vector<std::string> notes;
};

/// Writes the frame's pages, or else its digits, or else its clusters, and all the files beside
/// them: all of it, or nothing. The field, the drift and the read-out mode must be known, and agree
/// with what the folder holds already. The folder is made if need be. If `event_file` names a
/// folder, the frame becomes its next event.
DumpWritten write_dump(const std::filesystem::path& event_file, const Frame& frame,
                       const DumpOptions& options = {});

/// Whether the path ends in a slash, or is a folder already.
bool names_folder(const std::filesystem::path& path);

/// N, if the file is called `event.N.dump`.
std::optional<std::uint32_t> event_number_of(const std::filesystem::path& path);

}  // namespace driftlock::io

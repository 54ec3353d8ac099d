#pragma once

// Results over many commits. A history is a folder of result files, with a subfolder for each kind
// of hardware. Files are only ever added, so it merges in git without conflicts.

#include "bench/tracker/result.hpp"

#include <set>

namespace driftlock::bench {

/// Throws InputError unless it names a commit and hardware, as all results in a history do.
void require_origin(const Origin& origin);

/// Returns the file.
std::filesystem::path add_to_history(const std::filesystem::path& folder, const Result& result);

struct Series {
  struct Point {
    std::size_t commit;  ///< Its place in the track's.
    double value, low, high;
  };
  struct Change {
    std::size_t commit;  ///< The first on the new level.
    double before, after;
  };

  std::string name, device;
  bool is_time;
  std::vector<Point> points;
  std::vector<Change> changes;
  /// Whether its last time lies above all since its last change. One point does not make a change.
  bool ends_slower = false;
};

/// What can be compared: one workload on one kind of hardware.
struct Track {
  std::string hardware, workload;
  std::vector<std::string> commits;
  /// Each commit's place among those of the whole history, on any hardware.
  std::vector<std::size_t> ranks;
  /// By back end, the commits at which it had hazards.
  std::map<std::string, std::set<std::size_t>> hazardous;
  /// The benchmarks and back ends that the last commit could not run, or not every time, and why.
  std::map<std::string, std::string> not_run;
  std::vector<Series> series;
  /// What the changes do not tell, or may be due to.
  std::vector<std::string> notes;
  /// Whether it has the newest commit of the whole history.
  bool is_current = false;
};

/// Shortened, with its mark for uncommitted changes.
std::string short_commit(const std::string& commit);

/// Results of one commit are pooled. Throws InputError, naming the file.
std::vector<Track> read_history(const std::filesystem::path& folder, double minimum_effect);

}  // namespace driftlock::bench

#pragma once

// A frame's outputs as flat arrays, and the memory that they go to.

#include <driftlock/core/frame.hpp>

#include <map>

namespace driftlock::reco {

/// Views of the outputs that `workflow.outputs` names. The others are empty.
struct Outputs {
  /// The first cluster of each global row, and the total.
  ConstSpan<std::uint32_t> row_start;
  ConstSpan<Cluster> clusters;
  /// With `cluster.labels`.
  ListsView labels;
  /// The 36 buffers that SectorBuffer reads, each padded to 8 bytes.
  ConstSpan<std::byte> sector_tracks;
  ConstSpan<MergedTrack> tracks;
  ListsView track_clusters, rejected_clusters;
  /// For each cluster the claim of the track that it belongs to, or 0.
  ConstSpan<std::uint32_t> attachment;
  /// The entropy-coded stream.
  ConstSpan<std::byte> compressed;
};

/// What has a destination of its own. kClusters includes `row_start`, and kTrackClusters the
/// rejected.
enum class Output {
  kClusters,
  kLabels,
  kSectorTracks,
  kTracks,
  kTrackClusters,
  kAttachment,
  kCompressed
};

inline constexpr std::size_t kOutputAlignment = 64;

/// The caller's memory, aligned to kOutputAlignment. An output's arrays lie in it one after the
/// other, each padded with zeros to that alignment.
struct Destination {
  Span<std::byte> region;
  /// If set, this is asked in place of the region, once for an output that is not empty.
  std::function<void*(std::size_t bytes)> allocate;
};

/// An output without one stays in the results' own memory.
using Destinations = std::map<Output, Destination>;

/// A destination that cannot take its output. No destination has been written to.
class OutputError : public CapacityError {
 public:
  OutputError(Output output, const std::string& cause, std::uint64_t required_bytes);
  [[nodiscard]] Output output() const { return output_; }

 private:
  Output output_;
};

/// Views of the frame's products, which are copied to those of the destinations that they have.
/// Throws OutputError.
Outputs deliver(const Frame& products, const Destinations& destinations);

}  // namespace driftlock::reco

#pragma once

#include <driftlock/harness/qa/plots.hpp>
#include <driftlock/reco/outputs.hpp>

namespace driftlock::reco {

struct StageTiming {
  Stage stage;
  std::string backend;
  /// Until the device has finished. The CPU's are those of the whole process.
  double wall_seconds = 0, cpu_seconds = 0;
  std::uint64_t uploaded_bytes = 0, downloaded_bytes = 0;
  /// With `processing.timeKernels`, on a GPU or the emulator.
  std::vector<KernelTime> kernels;
};

/// One frame's scores against its truth. docs/qa.md lists the plots.
struct Qa {
  std::uint64_t frame = 0;
  harness::ClusterQuality clusters;
  /// Of the merged tracks, or else of the sector tracks.
  std::optional<harness::TrackQuality> tracks;
  /// With `qa.histograms`.
  harness::Plots cluster_plots, track_plots;
};

/// They hold on to nothing of the context, and copies share the data.
struct Results {
  /// How many frames the context had finished before this one.
  std::uint64_t frame = 0;
  /// They last as long as `products`, or as the caller's memory that they were sent to.
  Outputs outputs;
  /// The same on the host, with the conditions that were used. io::write_frame stores them.
  Frame products;
  std::vector<StageTiming> timings;
  /// Of the latest frame that was scored, if any, and whether that is this one.
  std::shared_ptr<const Qa> qa;
  bool qa_is_new = false;
};

}  // namespace driftlock::reco

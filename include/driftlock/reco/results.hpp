#pragma once

#include <driftlock/harness/qa/score.hpp>
#include <driftlock/harness/runner.hpp>
#include <driftlock/reco/outputs.hpp>

namespace driftlock::reco {

/// One frame's scores against its truth, with plots if `qa.histograms` is set. For a frame that has
/// only sector tracks, `tracks` and `track_plots` repeat theirs.
struct Qa : harness::Scores {
  std::uint64_t frame = 0;
};

/// They hold on to nothing of the context, and copies share the data.
struct Results {
  /// How many frames the context had finished before this one.
  std::uint64_t frame = 0;
  /// They last as long as `products`, or as the caller's memory that they were sent to.
  Outputs outputs;
  /// The same on the host, with the conditions that were used. io::write_frame stores them.
  Frame products;
  std::vector<harness::StageTiming> timings;
  /// Of the latest frame that was scored, if any, and whether that is this one.
  std::shared_ptr<const Qa> qa;
  bool qa_is_new = false;
};

}  // namespace driftlock::reco

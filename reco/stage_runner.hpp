#pragma once

#include <driftlock/reco/results.hpp>
#include <driftlock/reco/workflow.hpp>

namespace driftlock::reco {

/// A context's back ends. It runs each stage on the right one, within the limits, and times it.
class StageRunner {
 public:
  /// Throws BackendUnavailable.
  explicit StageRunner(const Configuration& configuration);

  [[nodiscard]] const std::vector<std::string>& fallbacks() const { return fallbacks_; }
  StageTiming run(const PlannedStage& planned, Frame& frame, const std::function<void()>& poll);
  /// Throws CapacityError.
  void check_cluster_count(const Frame& frame) const;

 private:
  /// The name of the one that was opened in the end.
  std::string open(const std::string& name, const Configuration& configuration);

  LimitsSettings limits_;
  ProcessingSettings processing_;
  /// One that has had a fault is null until it is needed again.
  std::map<std::string, std::unique_ptr<Backend>> backends_;
  std::map<Stage, std::string> backend_of_stage_;
  std::vector<std::string> fallbacks_;
};

}  // namespace driftlock::reco

#pragma once

#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/pipeline.hpp>

#include <algorithm>

namespace driftlock::bench {

/// The stages whose times add up to the chain's.
inline const std::vector<Stage> chain_stages{Stage::kClustering, Stage::kTracking, Stage::kMerging,
                                             Stage::kCompression};

/// A back end under measurement. The reference makes the results of any stages that it lacks.
class Subject {
 public:
  Subject(const harness::Module& module, const ProcessingSettings& processing)
      : backend_(module.create(processing)), processing_(processing) {}

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] bool provides_all(const std::vector<Stage>& stages) const {
    return std::ranges::all_of(stages, [&](Stage stage) { return backend_->provides(stage); });
  }

  /// Runs the stages and waits for them.
  void run(const std::vector<Stage>& stages, Frame& frame) {
    for (const Stage stage : stages) {
      if (!backend_->provides(stage) && !reference_)
        reference_ = harness::Module("cpu").create(processing_);
      harness::run_stage(backend_->provides(stage) ? *backend_ : *reference_, stage, frame);
    }
    backend_->wait();
  }

 private:
  std::unique_ptr<Backend> backend_, reference_;
  ProcessingSettings processing_;
};

}  // namespace driftlock::bench

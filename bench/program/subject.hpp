#pragma once

#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/runner.hpp>
#include "src/harness/stand_in.hpp"

#include <algorithm>

namespace driftlock::bench {

/// The stages whose times add up to the chain's.
inline const std::vector<Stage> chain_stages{Stage::kClustering, Stage::kTracking, Stage::kMerging,
                                             Stage::kCompression};

/// A back end under measurement. The reference makes the results of any stages that it lacks.
class Subject {
 public:
  Subject(const harness::Module& module, const ProcessingSettings& processing)
      : backend_(module.create(processing)), own_stages_(harness::stages_of(*backend_)) {
    // The time of a stage that is partly the reference's would say little.
    for (const Stage substage : backend_->own_substages()) {
      std::erase(own_stages_, whole_of(substage));
      own_stages_.push_back(substage);
    }
    backend_ = harness::with_stand_in(std::move(backend_), processing);
    runner_ = harness::Runner(*backend_);
  }

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] bool provides_all(const std::vector<Stage>& stages) const {
    return std::ranges::all_of(
        stages, [&](Stage stage) { return std::ranges::count(own_stages_, stage) > 0; });
  }

  /// Runs the stages and waits for them.
  void run(const std::vector<Stage>& stages, Frame& frame) {
    runner_.run_back_to_back(stages, frame);
  }

 private:
  std::unique_ptr<Backend> backend_;
  std::vector<Stage> own_stages_;
  harness::Runner runner_;
};

}  // namespace driftlock::bench

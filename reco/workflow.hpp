#pragma once

// What the steps need and give, and the stages that they consist of.

#include <driftlock/reco/configuration.hpp>

namespace driftlock::reco {

/// Throws InputError unless every step has its inputs, every input its use, and every output its
/// step.
void check_workflow(const WorkflowSettings& workflow);

struct PlannedStage {
  Stage stage;
  Step step;
  /// Otherwise `backend.name` runs it, if the step's own back end lacks it.
  bool is_the_steps_own;
};

/// In order. Unpacking is left out for a frame that brings digits.
std::vector<PlannedStage> stages_of(const WorkflowSettings& workflow);

const std::string& backend_of(Step step, const BackendSettings& backends);

}  // namespace driftlock::reco

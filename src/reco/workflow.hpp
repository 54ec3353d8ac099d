#pragma once

// What a workflow's steps need and give, as the table of stages tells.

#include <driftlock/core/stages.hpp>
#include <driftlock/reco/configuration.hpp>

namespace driftlock::reco {

/// Throws InputError unless every step has its inputs, every input its use, and every output its
/// step.
void check_workflow(const WorkflowSettings& workflow);

/// In the order in which they run. They include unpacking, though a frame may bring digits.
std::vector<Stage> stages_of(const WorkflowSettings& workflow);

/// What the steps take from the frame, since no earlier one of them makes it.
SetOf<Data> inputs_of(SetOf<Step> steps, Frame frame);
SetOf<Data> outputs_of(SetOf<Step> steps);

}  // namespace driftlock::reco

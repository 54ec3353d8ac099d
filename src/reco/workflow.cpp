#include "src/reco/workflow.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::reco {
namespace {

/// Seen from outside, a step needs and gives what its main stage does.
const StageRow& main_stage_of(Step step) {
  return *std::ranges::find_if(
      stage_table(), [step](const StageRow& row) { return row.step == step && row.is_main; });
}

}  // namespace

void check_workflow(const WorkflowSettings& workflow) {
  if (workflow.steps == SetOf<Step>{}) throw InputError("workflow.steps is empty");
  SetOf<Data> made, used;
  for (const Step step : workflow.steps) {
    const StageRow& row = main_stage_of(step);
    for (const Slot slot : row.needs) {
      const Data data = data_in(slot);
      used.insert(data);
      if (made.has(data) || workflow.inputs.has(data)) continue;
      throw InputError(
          fmt::format("{} needs {}, which neither workflow.inputs nor an earlier step gives",
                      name_of(step), name_of(data)));
    }
    for (const Slot slot : row.may_read) used.insert(data_in(slot));
    // Compressed clusters may be decoded, and compressed again.
    const Data gives = data_in(row.gives);
    if (made.has(gives) || (workflow.inputs.has(gives) && !used.has(gives))) {
      throw InputError(fmt::format("{} makes {}, which the workflow has already", name_of(step),
                                   name_of(gives)));
    }
    made.insert(gives);
  }
  for (const Data data : workflow.inputs) {
    if (!used.has(data))
      throw InputError(fmt::format("workflow.inputs has {}, which no step reads", name_of(data)));
  }
  for (const Data data : workflow.outputs) {
    if (!made.has(data))
      throw InputError(fmt::format("workflow.outputs has {}, which no step makes", name_of(data)));
  }
  if (made.has(Data::kClusters) && workflow.inputs.has_any_of({Data::kSectorTracks, Data::kTracks}))
    throw InputError("tracks in workflow.inputs need their own clusters there too");
}

std::vector<Stage> stages_of(const WorkflowSettings& workflow) {
  std::vector<Stage> stages = driftlock::stages_of(workflow.steps);
  if (!workflow.outputs.has(Data::kSectorTracks)) std::erase(stages, Stage::kSectorOutput);
  return stages;
}

SetOf<Data> inputs_of(SetOf<Step> steps, Frame frame) {
  SetOf<Data> inputs, made;
  for (const Step step : steps) {
    const StageRow& row = main_stage_of(step);
    drop_replaced_products(row.stage, frame);
    for (const Slot slot : row.needs) {
      if (!made.has(data_in(slot))) inputs.insert(data_in(slot));
    }
    for (const Slot slot : row.may_read) {
      if (filled_slots(frame).has(slot)) inputs.insert(data_in(slot));
    }
    made.insert(data_in(row.gives));
  }
  return inputs;
}

SetOf<Data> outputs_of(SetOf<Step> steps) {
  SetOf<Data> outputs;
  for (const Step step : steps) outputs.insert(data_in(main_stage_of(step).gives));
  return outputs;
}

}  // namespace driftlock::reco

#pragma once

#include <driftlock/core/frame.hpp>

#include <map>

namespace driftlock::harness {

/// Runs one stage on the frame's products and adds its result, without waiting for the device.
/// Throws InputError if the frame lacks the stage's input. Compression does without tracks.
void run_stage(Backend& backend, Stage stage, Frame& frame);

/// Drops the stage's old result, and the products that were made from it.
void drop_replaced_products(Stage stage, Frame& frame);

/// Wall-clock seconds by stage, with the device's work but without downloads.
using StageSeconds = std::map<Stage, double>;

/// Runs the stages in order. Products that they replace are dropped from the frame. Throws
/// BackendUnavailable before any work if the back end lacks one of them.
StageSeconds run_stages(Backend& backend, const std::vector<Stage>& stages, Frame& frame);

/// Settles `run.lastTimeBin`, if it is automatic, from the frame's digits or clusters.
void resolve_settings(Frame& frame);

}  // namespace driftlock::harness

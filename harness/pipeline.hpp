#pragma once

#include <driftlock/core/frame.hpp>
#include <driftlock/core/slices.hpp>

#include <map>

namespace driftlock::harness {

/// Runs one stage on the frame's products and adds its result, without waiting for the device.
/// Throws InputError if the frame lacks the stage's input. Compression does without tracks.
void run_stage(Backend& backend, Stage stage, Frame& frame);

/// Drops the stage's old result, and the products that were made from it.
void drop_replaced_products(Stage stage, Frame& frame);

/// Wall-clock seconds by stage, with the device's work but without downloads.
using StageSeconds = std::map<Stage, double>;

/// Waits for the back end, and throws DeviceFault for the first hazard that it has seen.
void require_no_hazard(Backend& backend);

/// Throws BackendUnavailable if the back end lacks one of the stages.
void require_stages(const Backend& backend, const std::vector<Stage>& stages);

/// Requires the stages, and runs them in order. Products that they replace are dropped from the
/// frame. The digits of a DigitSource are clustered in slices of `processing.sliceDigits`, which
/// `progress` is told of; fetching them does not count as the stage's time. A checked module's
/// hazard throws DeviceFault.
StageSeconds run_stages(Backend& backend, const std::vector<Stage>& stages, Frame& frame,
                        const Progress& progress = {});

/// The frame's pages as a DigitSource whose estimates are exact. Its errors begin with `name`.
Product<Digits> unpack_on_demand(std::shared_ptr<Backend> backend, const Frame& frame,
                                 const std::string& name);

/// Of digits in memory, in a file or in pages.
std::size_t count_digits(const Product<Digits>& digits);

/// The kernels that have run between two readings of a back end's counts.
std::vector<KernelTime> kernel_times_since(const DeviceCounts& before, const DeviceCounts& after);

/// Settles `run.lastTimeBin`, if it is automatic, from the frame's digits or clusters. With raw
/// pages, that waits until they are unpacked.
void resolve_settings(Frame& frame);

}  // namespace driftlock::harness

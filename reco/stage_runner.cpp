#include <driftlock/reco/stage_runner.hpp>

#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/pipeline.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

namespace driftlock::reco {
namespace {

constexpr const char* kReference = "cpu";

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

StageRunner::StageRunner(const Configuration& configuration)
    : limits_(configuration.limits), processing_(configuration.processing) {
  for (const PlannedStage& each : stages_of(configuration.workflow)) {
    std::string name = open(backend_of(each.step, configuration.backend), configuration);
    if (!each.is_the_steps_own && !backends_[name]->provides(each.stage))
      name = open(configuration.backend.name, configuration);
    // Whether there is anything to unpack, only a frame tells.
    if (each.stage != Stage::kUnpacking && !backends_[name]->provides(each.stage))
      throw BackendUnavailable(fmt::format(
          "back end {} has no {} stage; each step may have its own, as in backend.clustering", name,
          name_of(each.stage)));
    backend_of_stage_[each.stage] = name;
  }
}

std::string StageRunner::open(const std::string& name, const Configuration& configuration) {
  try {
    if (!backends_.contains(name))
      backends_.emplace(name, harness::Module(name).create(processing_));
    return name;
  } catch (const BackendUnavailable& error) {
    const std::string account = fmt::format("back end {} cannot run here: {}", name, error.what());
    if (!configuration.backend.fallback || name == kReference) throw BackendUnavailable(account);
    if (std::ranges::count(fallbacks_, account) == 0) fallbacks_.push_back(account);
    return open(kReference, configuration);
  }
}

StageTiming StageRunner::run(const PlannedStage& planned, Frame& frame,
                             const std::function<void()>& poll) {
  const Stage stage = planned.stage;
  const std::string& name = backend_of_stage_.at(stage);
  if (stage == Stage::kUnpacking && name != kReference) {
    if (const std::size_t bytes = frame.pages->host().bytes().size(); bytes > limits_.raw_bytes) {
      throw CapacityError(fmt::format("the frame has {} bytes of raw pages; limits.rawBytes is {}",
                                      bytes, limits_.raw_bytes),
                          bytes);
    }
  }
  if (poll) poll();
  if (planned.step != Step::kDecompression) harness::resolve_settings(frame);
  std::unique_ptr<Backend>& backend = backends_.at(name);
  if (!backend) backend = harness::Module(name).create(processing_);
  const DeviceCounts before = backend->counts();
  const double cpu_start = cpu_seconds();
  harness::StageSeconds seconds;
  try {
    seconds = harness::run_stages(*backend, {stage}, frame, [&](std::size_t, std::size_t) {
      if (poll) poll();
    });
  } catch (const DeviceFault&) {
    backend.reset();  // It would fail every later frame.
    throw;
  }
  const double cpu_used = cpu_seconds() - cpu_start;
  if (stage == Stage::kDecompression) frame.clusters = frame.decompressed;
  const DeviceCounts after = backend->counts();
  return {stage,
          name,
          seconds.at(stage),
          cpu_used,
          after.uploaded_bytes - before.uploaded_bytes,
          after.downloaded_bytes - before.downloaded_bytes,
          harness::kernel_times_since(before, after)};
}

void StageRunner::check_cluster_count(const Frame& frame) const {
  const auto is_reference = [](const auto& entry) { return entry.second == kReference; };
  if (std::ranges::all_of(backend_of_stage_, is_reference)) return;
  // A digit makes at most two clusters, which mostly saves fetching them from the device.
  if (frame.digits && !frame.pages && 2 * harness::count_digits(*frame.digits) <= limits_.clusters)
    return;
  const std::uint32_t count = frame.clusters->host().size();
  if (count <= limits_.clusters) return;
  throw CapacityError(
      fmt::format("the frame has {} clusters; limits.clusters is {}", count, limits_.clusters),
      std::uint64_t{count} * sizeof(Cluster));
}

}  // namespace driftlock::reco

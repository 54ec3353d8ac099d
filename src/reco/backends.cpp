#include "src/reco/backends.hpp"

#include "src/harness/loading.hpp"
#include "src/reco/workflow.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::reco {
namespace {

using harness::kReference;

const std::string& backend_of(Step step, const BackendSettings& backends) {
  // In the order of Step.
  const std::array of_step{&backends.clustering, &backends.decompression, &backends.tracking,
                           &backends.merging, &backends.compression};
  const std::string& own = *of_step.at(static_cast<std::size_t>(step));
  return own == kSame ? backends.name : own;
}

}  // namespace

std::vector<std::string> assign_backends(const Configuration& configuration,
                                         harness::Runner& runner) {
  std::vector<std::string> fallbacks;
  const auto open = [&](Stage stage, const std::string& name) -> Backend& {
    return harness::on_backend(name, [&]() -> Backend& {
      return runner.assign(stage, name, [name, processing = configuration.processing] {
        return harness::Module(name).create(processing);
      });
    });
  };
  const auto is_provided_by = [&](Stage stage, const std::string& name) {
    try {
      return open(stage, name).provides(stage);
    } catch (const BackendUnavailable& error) {
      if (!configuration.backend.fallback || name == kReference) throw;
      if (std::ranges::count(fallbacks, error.what()) == 0) fallbacks.emplace_back(error.what());
      return open(stage, kReference).provides(stage);
    }
  };
  for (const Stage stage : stages_of(configuration.workflow)) {
    const StageRow& row = row_of(stage);
    if (is_provided_by(stage, backend_of(row.step, configuration.backend))) continue;
    if (!row.is_main && is_provided_by(stage, configuration.backend.name)) continue;
    // Whether there is anything to unpack, only a frame tells.
    if (stage == Stage::kUnpacking) continue;
    throw BackendUnavailable(fmt::format(
        "back end {} has no {} stage; each step may have its own, as in backend.clustering",
        runner.backend_name(stage), row.name));
  }
  return fallbacks;
}

void check_raw_bytes(const Frame& frame, const Configuration& configuration,
                     const harness::Runner& runner) {
  if (!frame.pages || runner.backend_name(Stage::kUnpacking) == kReference) return;
  const std::size_t bytes = frame.pages->host().bytes().size();
  if (bytes <= configuration.limits.raw_bytes) return;
  throw CapacityError(fmt::format("the frame has {} bytes of raw pages; limits.rawBytes is {}",
                                  bytes, configuration.limits.raw_bytes),
                      bytes);
}

void check_cluster_count(const Frame& frame, const Configuration& configuration,
                         const harness::Runner& runner) {
  const auto is_on_reference = [&](Stage stage) {
    return runner.backend_name(stage) == kReference;
  };
  if (std::ranges::all_of(stages_of(configuration.workflow), is_on_reference)) return;
  const std::uint32_t limit = configuration.limits.clusters;
  // A digit makes at most two clusters, which mostly saves fetching them from the device.
  if (frame.digits && !frame.pages && 2 * count_digits(*frame.digits) <= limit) return;
  const std::uint32_t count = frame.clusters->host().size();
  if (count <= limit) return;
  throw CapacityError(fmt::format("the frame has {} clusters; limits.clusters is {}", count, limit),
                      std::uint64_t{count} * sizeof(Cluster));
}

}  // namespace driftlock::reco

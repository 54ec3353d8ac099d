#include <driftlock/core/compressed.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace driftlock {
namespace {

/// `is_taken` marks the clusters of the chains before it, and gets this one's.
void validate_chain(const ClusterChains& chains, std::uint32_t k, const DroppedClusters& dropped,
                    std::vector<bool>& is_taken) {
  const std::size_t length = chains.clusters[k].size();
  if (length == 0 || length > kMaxChainLength)
    throw InputError(fmt::format("it has {} clusters; expected 1 to {}", length, kMaxChainLength));
  for (const auto& [name, residuals, most] :
       {std::tuple("pad", chains.pad_residuals[k], std::uint32_t{UINT16_MAX}),
        std::tuple("time", chains.time_residuals[k], kPackedTimeMask)}) {
    if (residuals.size() + 1 != length) {
      throw InputError(fmt::format("it has {} clusters and {} {} residuals; expected one fewer",
                                   length, residuals.size(), name));
    }
    if (length > 1 && std::ranges::max(residuals) > most) {
      throw InputError(
          fmt::format("the {} residual {} is above {}", name, std::ranges::max(residuals), most));
    }
  }
  for (const ClusterId id : chains.clusters[k]) {
    if (id >= dropped.size())
      throw InputError(fmt::format("it names cluster {}, but there are {}", id, dropped.size()));
    if (dropped.dropped[id] != 0 || is_taken[id]) {
      throw InputError(
          fmt::format("its cluster {} is {}", id, is_taken[id] ? "in a chain already" : "dropped"));
    }
    is_taken[id] = true;
  }
}

}  // namespace

void validate(const DroppedClusters& dropped, const Clusters& clusters) {
  if (dropped.size() != clusters.size()) {
    throw InputError(fmt::format("there are {} flags of dropped clusters for {} clusters",
                                 dropped.size(), clusters.size()));
  }
  for (ClusterId id = 0; id < dropped.size(); ++id) {
    if (dropped.dropped[id] <= 1) continue;
    throw InputError(
        fmt::format("the flag of cluster {} is {}; expected 0 or 1", id, dropped.dropped[id]));
  }
}

void check_layout(const ClusterChains& chains) {
  if (chains.curvature.size() != chains.size()) {
    throw InputError(fmt::format("there are {} curvature codes for {} chains",
                                 chains.curvature.size(), chains.size()));
  }
  for (const auto& [name, lists] :
       {std::pair("the chains' cluster index", &chains.clusters),
        {"the chains' index of pad residuals", &chains.pad_residuals},
        {"the chains' index of time residuals", &chains.time_residuals}})
    check_starts(name, lists->start, chains.size(), lists->value.size());
}

void validate(const ClusterChains& chains, const DroppedClusters& dropped, int modes) {
  check_layout(chains);
  if (chains.size() > 0 && (modes & kModeTrackModel) == 0)
    throw InputError("there are chains, but compress.modes leaves out the track model");
  std::vector<bool> is_taken(dropped.size());
  for (std::uint32_t k = 0; k < chains.size(); ++k)
    in_context(fmt::format("chain {}", k), [&] { validate_chain(chains, k, dropped, is_taken); });
}

}  // namespace driftlock

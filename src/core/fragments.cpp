#include <driftlock/core/fragments.hpp>

#include <algorithm>

namespace driftlock {

Fragments::Fragments(const RunSettings& run, const ClusterSettings& cluster) {
  require_resolved(run);
  constexpr std::uint32_t kTriggeredBins = 601;
  const auto length = static_cast<std::uint32_t>(cluster.fragment_length);
  const auto last = static_cast<std::uint32_t>(run.last_time_bin);
  time_limit_ = last == kTriggered ? std::max(kTriggeredBins, length) : std::max(last, length) + 1;
  stride_ = length - 2 * kHaloBins;
  count_ = 1 + (time_limit_ - length + stride_ - 1) / stride_;
  examined_ = cluster.noisy_first_fragment_only ? 1 : count_;
  if (!cluster.noisy_check) examined_ = 0;
}

}  // namespace driftlock

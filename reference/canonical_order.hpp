#pragma once

#include <driftlock/core/clusters.hpp>

#include <tuple>

namespace driftlock::reference {

inline bool canonically_before(const Cluster& a, const Cluster& b) {
  if (a.time_packed() != b.time_packed()) return a.time_packed() < b.time_packed();
  const auto rest = [](const Cluster& c) {
    return std::tuple(c.pad_packed, c.sigma_time_packed, c.sigma_pad_packed, c.qmax, c.qtot,
                      c.flags());
  };
  return rest(a) < rest(b);
}

}  // namespace driftlock::reference

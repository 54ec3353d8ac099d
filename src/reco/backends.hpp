#pragma once

// Which back end runs each stage of a context's workflow, and the limits that bind it.

#include <driftlock/harness/runner.hpp>
#include <driftlock/reco/configuration.hpp>

namespace driftlock::reco {

/// Opens the back ends. Returns which of them gave way to the reference, and why. Throws
/// BackendUnavailable.
std::vector<std::string> assign_backends(const Configuration& configuration,
                                         harness::Runner& runner);

// Each throws CapacityError for a frame beyond its limit, unless only the reference works on it.
void check_raw_bytes(const Frame& frame, const Configuration& configuration,
                     const harness::Runner& runner);
void check_cluster_count(const Frame& frame, const Configuration& configuration,
                         const harness::Runner& runner);

}  // namespace driftlock::reco

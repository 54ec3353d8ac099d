#pragma once

#include "bench/program/subject.hpp"

namespace driftlock::bench {

enum class Suite {
  kStages,  ///< Each stage, and the chain.
  kAll,     ///< Also truth labels, clustering from resident digits, and frames in flight.
};

/// Registers them with Google Benchmark under `label`, and returns their names. The input has both
/// digits and pages. Throws BackendUnavailable.
std::vector<std::string> register_timings(const std::string& label, const harness::Module& module,
                                          const Frame& input, Suite suite);

}  // namespace driftlock::bench

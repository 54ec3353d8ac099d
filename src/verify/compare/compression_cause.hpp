#pragma once

#include <driftlock/core/frame.hpp>

namespace driftlock::verify {

/// Where the compressed clusters of two frames part: the chain, its track and the cluster. One
/// cluster in the wrong place shifts every later record, so the first record that differs says
/// little. It is told from the clusters and tracks of `a`, and is empty if those are missing.
/// The text has the form of Comparison::cause.
std::string compression_cause(const Frame& a, const Frame& b);

}  // namespace driftlock::verify

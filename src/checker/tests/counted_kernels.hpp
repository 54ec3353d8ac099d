#pragma once

#include <driftlock/base/device_counts.hpp>

#include <map>

namespace driftlock::test {

/// Launches each kernel of counted_kernels.cu on 2 blocks of 128 threads.
__attribute__((visibility("default"))) std::map<std::string, KernelCounts> count_sample_kernels(
    unsigned warp_size, std::uint64_t seed);

}  // namespace driftlock::test

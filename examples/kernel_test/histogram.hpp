#pragma once

#include <driftlock/gpu/runtime/device_array.hpp>

/// How often each of the 256 values occurs.
driftlock::HostArray<unsigned> histogram(driftlock::gpu::Stream& stream,
                                         const std::vector<std::uint8_t>& bytes);

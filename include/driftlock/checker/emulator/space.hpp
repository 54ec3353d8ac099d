#pragma once

namespace driftlock::emulator {

/// Kernels can reach all kinds of memory but the last, and the host those from kPinned on.
enum class Space { kGlobal, kShared, kVariable, kPinned, kManaged, kPageable };

constexpr bool is_host_visible(Space space) { return space >= Space::kPinned; }

}  // namespace driftlock::emulator

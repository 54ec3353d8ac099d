#pragma once

#include <cstddef>
#include <span>

/// The live block of the host's heap that holds `address`, or else nothing. Only the programs that
/// `driftlock check` builds have this function, and elsewhere its address is null.
[[gnu::weak, gnu::visibility("default")]] std::span<const std::byte> driftlock_heap_block_around(
    const void* address);

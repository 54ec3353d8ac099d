#pragma once

// The hazards that an engine sees as it runs threads, in the same words for source and for PTX.

#include "src/checker/races/findings.hpp"

namespace driftlock::emulator {

/// `exited` has the site of that thread's last access. In a program, a thread that has only
/// returned early is a warning, since barriers do not wait for it. One that has gone on with the
/// code after the barrier is a fault.
void report_missed_barrier(Findings& findings, const Party& waiting, Party exited,
                           std::uint64_t arrived, std::uint64_t threads);
void report_different_barriers(Findings& findings, const Party& one, const Party& other);
void report_exited_lanes(Findings& findings, const Party& member, const Party& absent,
                         std::uint64_t mask, std::uint64_t exited);
/// For a `malloc` in a kernel that has failed.
void report_full_heap(Findings& findings, const Party& party, std::uint64_t heap_bytes);
/// For an address in the arena that lies near none of the device's buffers.
void report_far_access(Findings& findings, const Party& party);
std::string misalignment_text(std::uint64_t alignment);
std::string launch_bounds_text(std::uint64_t threads, unsigned bound);

// These are fatal.
void report_omitted_lane(Findings& findings, const Party& party, unsigned lane, unsigned warp_size,
                         std::uint64_t mask);
void report_deadlock(Findings& findings, const Party& waiting, const Party& awaited,
                     std::uint64_t mask, std::uint64_t at_barrier, std::uint64_t in_collectives);
void report_endless_loop(Findings& findings, const Party& party, std::uint64_t steps);
void report_endless_polling(Findings& findings, const Party& party);
/// For an address that is not the device's.
void report_stray_access(Findings& findings, const Party& party, std::uint64_t address);

}  // namespace driftlock::emulator

#include "src/checker/races/thread_hazards.hpp"

#include <fmt/core.h>

namespace driftlock::emulator {

void report_missed_barrier(Findings& findings, const Party& waiting, Party exited,
                           std::uint64_t arrived, std::uint64_t threads) {
  const Site last_access = exited.stamp.site;
  exited.stamp.site = kNoSite;
  if (findings.keeps_lesser_hazards &&
      !findings.sites().is_on_later_line(last_access, waiting.stamp.site)) {
    const auto message = [&] {
      return fmt::format(
          "{} of the block's {} threads have returned before this barrier; current GPUs do not "
          "wait "
          "for them, but CUDA's guide asks that all threads reach it",
          threads - arrived, threads);
    };
    return findings.report(HazardKind::kEarlyExit, {waiting, exited}, message, {},
                           Severity::kWarning);
  }
  findings.report(HazardKind::kDivergentBarrier, {waiting, exited}, [&] {
    return fmt::format("only {} of the block's {} threads reach this barrier", arrived, threads);
  });
}

void report_different_barriers(Findings& findings, const Party& one, const Party& other) {
  findings.report(HazardKind::kDivergentBarrier, {one, other},
                  [] { return "the threads of a block wait at different barriers"; });
}

void report_exited_lanes(Findings& findings, const Party& member, const Party& absent,
                         std::uint64_t mask, std::uint64_t exited) {
  findings.report(HazardKind::kIncompleteCollective, {member, absent}, [&] {
    return fmt::format("the mask {:#x} names lanes {:#x} that exit without making this call", mask,
                       exited);
  });
}

void report_full_heap(Findings& findings, const Party& party, std::uint64_t heap_bytes) {
  const auto message = [&] {
    return fmt::format(
        "an allocation in a kernel fails, as the device's heap has only {} bytes; "
        "cudaLimitMallocHeapSize raises that",
        heap_bytes);
  };
  findings.report(HazardKind::kInvalidCall, {party}, message, {}, Severity::kWarning);
}

void report_far_access(Findings& findings, const Party& party) {
  findings.report(HazardKind::kOutOfBounds, {party},
                  [] { return "an access lies far from every buffer"; });
}

std::string misalignment_text(std::uint64_t alignment) {
  return fmt::format("an access is misaligned: its type needs a multiple of {} bytes", alignment);
}

std::string launch_bounds_text(std::uint64_t threads, unsigned bound) {
  return fmt::format("a block of {} threads exceeds the kernel's __launch_bounds__ of {}", threads,
                     bound);
}

void report_omitted_lane(Findings& findings, const Party& party, unsigned lane, unsigned warp_size,
                         std::uint64_t mask) {
  findings.report_fatal(
      HazardKind::kIncompleteCollective, {party},
      fmt::format("lane {} of {} makes a call whose mask {:#x} omits it", lane, warp_size, mask));
}

void report_deadlock(Findings& findings, const Party& waiting, const Party& awaited,
                     std::uint64_t mask, std::uint64_t at_barrier, std::uint64_t in_collectives) {
  findings.report_fatal(
      HazardKind::kDeadlock, {waiting, awaited},
      fmt::format("a warp collective with the mask {:#x} can never complete: {} threads wait at a "
                  "barrier and {} in warp collectives",
                  mask, at_barrier, in_collectives));
}

void report_endless_loop(Findings& findings, const Party& party, std::uint64_t steps) {
  findings.report_fatal(HazardKind::kEndlessSpin, {party},
                        fmt::format("no thread has finished in {} steps", steps));
}

void report_endless_polling(Findings& findings, const Party& party) {
  findings.report_fatal(HazardKind::kEndlessSpin, {party},
                        "every thread that can run waits for a change that none of them makes");
}

void report_stray_access(Findings& findings, const Party& party, std::uint64_t address) {
  findings.report_fatal(HazardKind::kInvalidAccess, {party},
                        address < DRIFTLOCK_VARIABLE_ALIGNMENT
                            ? "a kernel follows a null pointer"
                            : "a kernel touches memory that is not the device's: a host pointer, "
                              "or far out of bounds");
}

}  // namespace driftlock::emulator

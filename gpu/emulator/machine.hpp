#pragma once

#include <driftlock/gpu/emulator/queues.hpp>
#include <driftlock/gpu/emulator/scheduler.hpp>

namespace driftlock::emulator {

/// The parts of a Device, which its streams use too.
struct Machine {
  Machine(const Schedule& schedule, Checks chosen)
      : checked(chosen != Checks::kNone),
        checker(schedule.warp_size, chosen == Checks::kProgram, poison_of(schedule)),
        memory(checker, chosen),
        scheduler(schedule, chosen, checker, memory),
        queues(schedule.seed, checker) {}

  Site here() { return checked ? checker.findings.sites().here() : kNoSite; }

  /// What a launch has printed.
  struct Output {
    StreamId stream;
    Time time;
    std::string text;
  };

  bool checked;
  Checker checker;
  Memory memory;
  Scheduler scheduler;
  Queues queues;
  std::uint64_t launches = 0;
  std::map<std::uint64_t, Output> output;  ///< By launch, until the host has waited for it.
};

}  // namespace driftlock::emulator

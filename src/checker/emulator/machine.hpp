#pragma once

#include "src/checker/emulator/scheduler.hpp"
#include "src/checker/runtime/queues.hpp"
#include "src/checker/runtime/uploads.hpp"

namespace driftlock::emulator {

/// The parts of a Device, which its streams use too.
struct Machine {
  Machine(const Schedule& schedule, Checks chosen)
      : checked(chosen != Checks::kNone),
        is_program(chosen >= Checks::kProgram),
        is_executable(chosen == Checks::kExecutable),
        is_amd(schedule.is_amd),
        checker(schedule.warp_size, chosen == Checks::kProgram, poison_of(schedule)),
        memory(checker, chosen),
        scheduler(schedule, chosen, checker, memory),
        queues(schedule.seed, checker) {
    checker.findings.keeps_lesser_hazards = is_program;
  }

  Site here() { return checked ? checker.findings.sites().here() : kNoSite; }

  /// What a launch has printed.
  struct Output {
    StreamId stream;
    Time time;
    std::string text;
  };

  bool checked, is_program, is_executable, is_amd;
  Checker checker;
  Memory memory;
  Scheduler scheduler;
  Queues queues;
  Uploads uploads;
  /// By GPU, the others whose memory its kernels may touch.
  std::map<unsigned, Gpus> peers;
  std::uint64_t launches = 0, unfinished_launches = 0;
  /// Is told whenever there begin or cease to be such launches.
  std::function<void(bool)> on_busy = [](bool) {};
  bool has_printed = false, has_callbacks = false;
  std::shared_ptr<CallCounts> calls = std::make_shared<CallCounts>();
  /// Of a program: each site that copies to the host, with a hash of all that it has copied.
  std::vector<std::pair<Site, std::uint64_t>> fetches;
  Site last_launch = kNoSite;
  std::map<std::uint64_t, Output> output;  ///< By launch, until the host has waited for it.
};

}  // namespace driftlock::emulator

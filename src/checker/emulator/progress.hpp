#pragma once

#include "src/checker/races/access.hpp"

#include <utility>

namespace driftlock::emulator {

/// A thread's last atomic or volatile access that changed nothing.
struct Poll {
  const void* address = nullptr;
  std::uint64_t operand = 0;
  Site site = kNoSite;
  /// How often it has come again since the thread last met others in a barrier or a collective.
  std::uint64_t repeats = 0;
};

/// Tells threads that wait for one another from threads that will wait for ever.
class Progress {
 public:
  explicit Progress(std::uint64_t max_steps) : max_steps_(max_steps) {}

  /// Grows whenever something happens that a waiting thread could be waiting for.
  [[nodiscard]] std::uint64_t changes() const { return changes_; }
  void note_change() {
    ++changes_;
    polls_ = 0;
  }
  void note_exit() {
    note_change();
    steps_ = 0;
  }
  /// A thread has done something other than wait.
  void note_work() { polls_ = 0; }
  void note_steps(std::uint64_t steps) { steps_ += steps; }

  /// For a strong access that changed nothing. Returns whether it repeats the thread's last.
  bool note_poll(Poll& poll, const void* address, std::uint64_t operand, Site site) {
    const Poll last = std::exchange(poll, {address, operand, site, 0});
    if (last.address != address || last.operand != operand || last.site != site) return false;
    poll.repeats = last.repeats + 1;
    ++polls_;
    return true;
  }

  [[nodiscard]] bool only_polls() const { return polls_ > kMostPolls; }
  [[nodiscard]] bool out_of_steps() const { return steps_ > max_steps_; }

 private:
  static constexpr std::uint64_t kMostPolls = std::uint64_t{1} << 22;

  std::uint64_t max_steps_;
  std::uint64_t changes_ = 1;
  std::uint64_t polls_ = 0;  // Since any thread did anything else.
  std::uint64_t steps_ = 0;  // Since any thread exited.
};

}  // namespace driftlock::emulator

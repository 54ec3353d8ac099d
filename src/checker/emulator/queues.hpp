#pragma once

#include <driftlock/checker/emulator/device.hpp>
#include "src/checker/emulator/random.hpp"
#include "src/checker/races/checker.hpp"

#include <chrono>
#include <deque>

namespace driftlock::emulator {

struct EventState {
  StreamId stream;
  bool happened = false;
  /// Once it has happened.
  Clock clock;
  std::chrono::steady_clock::time_point time;
};

struct Operation {
  const char* what = nullptr;  ///< For reports. Null if there is no work.
  std::function<void()> work;
  /// Of a launch.
  std::uint64_t number = 0;
  Extent grid{0}, block{0};
  Event awaited, recorded;
  Clock host;                      ///< What the host knew when it queued this.
  std::shared_ptr<Ledger> ledger;  ///< The one that was current then.
};

/// The streams of a device. They run one whole operation at a time, as late as the seed allows.
class Queues {
 public:
  Queues(std::uint64_t seed, Checker& checker);

  void reseed(std::uint64_t seed);

  StreamId open();
  void close(StreamId stream);
  /// Whether the host has waited for all work that a stream has been given.
  [[nodiscard]] bool is_known_to_be_done(StreamId stream) const;

  void push(StreamId stream, Operation operation);
  /// An event at the end of each open stream.
  std::vector<Event> record_all();
  // These run what an event needs, or all work, without the host's knowing.
  void run_until(const Event& event);
  void run_ahead();
  /// Under some seeds, runs an operation that nobody has asked for yet.
  void run_unasked();
  [[nodiscard]] bool has_work(StreamId stream) const;
  /// Puts events in an order in which to wait for them.
  void shuffle(std::vector<Event>& events);

 private:
  void run_next(StreamId stream);
  void throw_if_faulted() const;

  struct Queue {
    bool open = false;
    std::deque<Operation> waiting;
    Clock clock;
  };

  Checker& checker_;
  Random random_{0};
  bool eager_ = false;
  std::deque<Queue> queues_;  // By StreamId.
};

}  // namespace driftlock::emulator

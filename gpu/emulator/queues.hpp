#pragma once

#include <driftlock/gpu/checker/checker.hpp>
#include <driftlock/gpu/emulator/device.hpp>
#include <driftlock/gpu/emulator/random.hpp>

#include <deque>

namespace driftlock::emulator {

struct EventState {
  StreamId stream;
  bool happened = false;
  Clock clock;  ///< Once it has happened.
};

struct Operation {
  const char* what = nullptr;  ///< For reports. Null if there is no work.
  std::function<void()> work;
  /// Of a launch.
  std::uint64_t number = 0;
  dim3 grid{0}, block{0};
  Event awaited, recorded;
  Clock host;  ///< What the host knew when it queued this.
};

/// The streams of a device. They run one whole operation at a time, as late as the seed allows.
class Queues {
 public:
  Queues(std::uint64_t seed, Checker& checker);

  StreamId open();
  void close(StreamId stream);
  [[nodiscard]] std::vector<StreamId> open_streams() const;

  void push(StreamId stream, Operation operation);
  /// Runs what an event needs, without the host's knowing.
  void run_until(const Event& event);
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
  Random random_;
  bool eager_;
  std::deque<Queue> queues_;  // By StreamId.
};

}  // namespace driftlock::emulator

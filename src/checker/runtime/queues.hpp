#pragma once

#include <driftlock/checker/emulator/device.hpp>
#include "src/checker/emulator/random.hpp"
#include "src/checker/races/checker.hpp"

#include <chrono>
#include <deque>
#include <future>

namespace driftlock::emulator {

struct EventState {
  StreamId stream;
  bool happened = false;
  /// Once it has happened.
  Clock clock;
  std::chrono::steady_clock::time_point time;
  double operations = 0;  ///< Those with work that had been queued, in any stream, when it was.
};

/// A function of the host's in a stream. It runs on a thread of its own, as in CUDA.
struct Callback {
  std::function<void()> function;
  std::future<void> end;  ///< Once it has started.
  /// Whether the work behind it has to be taken up by its thread.
  bool is_left_alone = false;
};

/// Whether to wait for a callback that does not end at once. It may be waiting for the caller.
enum class Patience { kNone, kEndless };

struct Operation {
  const char* what = nullptr;  ///< For reports. Null if there is no work.
  std::function<void()> work;
  /// Of a launch.
  std::uint64_t number = 0;
  Extent grid{0}, block{0};
  Event awaited, recorded;
  Clock host;  ///< What the host knew when it queued this.
  std::shared_ptr<Callback> callback;
  std::shared_ptr<Ledger> ledger;  ///< The one that was current then.
  bool is_transfer = false;        ///< Whether it is a copy or a fill.
};

/// The streams of a device. They run one whole operation at a time, as late as the seed allows.
class Queues {
 public:
  Queues(std::uint64_t seed, Checker& checker);
  ~Queues();
  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;

  void reseed(std::uint64_t seed);

  StreamId open();
  void close(StreamId stream);
  /// Whether the host has waited for all work that a stream has been given.
  [[nodiscard]] bool is_known_to_be_done(StreamId stream) const;

  void push(StreamId stream, Operation operation);
  /// An event at the end of each open stream.
  std::vector<Event> record_all();
  // These run what an event needs, or all work, without the host's knowing.
  /// Returns whether the event has happened.
  bool run_until(const Event& event, Patience patience = Patience::kEndless);
  void run_ahead();
  /// Starts each callback that no other holds up.
  void start_callbacks();
  /// Under some seeds, runs an operation that nobody has asked for yet.
  void run_unasked();
  [[nodiscard]] bool has_work(StreamId stream) const;
  /// Puts events in an order in which to wait for them.
  void shuffle(std::vector<Event>& events);

 private:
  /// Returns false if a callback holds the stream up.
  bool run_next(StreamId stream, Patience patience);
  void run_front(StreamId stream);
  void run_overtaken_transfers(StreamId faulted);
  bool finish(const std::shared_ptr<Callback>& callback, Patience patience);
  void throw_if_faulted() const;

  struct Queue {
    bool open = false;
    std::deque<Operation> waiting;
    Clock clock;
    std::size_t callbacks = 0;  // Among those waiting.
  };

  Checker& checker_;
  Random random_{0};
  bool eager_ = false;
  std::deque<Queue> queues_;  // By StreamId.
  double operations_ = 0;
  std::vector<std::future<void>> callback_threads_;
};

}  // namespace driftlock::emulator

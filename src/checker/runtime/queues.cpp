#include "src/checker/runtime/queues.hpp"

namespace driftlock::emulator {
namespace {

/// A GPU's queues are finite too.
constexpr std::size_t kMostWaiting = 4096;

}  // namespace

Queues::Queues(std::uint64_t seed, Checker& checker) : checker_(checker), queues_(1) {
  reseed(seed);
}

/// The threads of callbacks use the queues, and so must end first.
Queues::~Queues() { callback_threads_.clear(); }

void Queues::reseed(std::uint64_t seed) {
  random_ = Random(~seed);
  eager_ = seed % 3 == 0;
}

bool Queues::is_known_to_be_done(StreamId stream) const {
  const Clock& clock = queues_[stream].clock;
  return queues_[stream].waiting.empty() &&
         (clock.size() <= stream || clock[stream] == 0 ||
          checker_.ordering.host_knows(stream, clock[stream] - 1));
}

StreamId Queues::open() {
  // A number may be used again once the host has waited for all that was done under it.
  StreamId id = kHost + 1;
  while (id < queues_.size() && (queues_[id].open || !is_known_to_be_done(id))) ++id;
  if (id == kMaxStreams) throw std::bad_alloc();
  if (id == queues_.size()) queues_.emplace_back();
  queues_[id].open = true;
  return id;
}

void Queues::close(StreamId stream) {
  for (const Operation& dropped : queues_[stream].waiting) {
    if (dropped.recorded) dropped.recorded->happened = true;
  }
  queues_[stream].waiting.clear();
  queues_[stream].callbacks = 0;
  queues_[stream].open = false;
}

std::vector<Event> Queues::record_all() {
  std::vector<Event> events;
  for (StreamId id = kHost + 1; id < queues_.size(); ++id) {
    if (!queues_[id].open) continue;
    events.push_back(std::make_shared<EventState>(EventState{id}));
    push(id, {.recorded = events.back()});
  }
  return events;
}

void Queues::run_ahead() {
  for (const Event& event : record_all()) run_until(event);
}

void Queues::push(StreamId stream, Operation operation) {
  operation.host = checker_.ordering.snapshot_host();
  operation.ledger = checker_.findings.ledger;
  if (operation.what != nullptr) ++operations_;
  if (operation.recorded) operation.recorded->operations = operations_;
  if (operation.callback) ++queues_[stream].callbacks;
  queues_[stream].waiting.push_back(std::move(operation));
}

void Queues::run_unasked() {
  const StreamId chosen = kHost + 1 + random_.below(queues_.size() - 1);
  if (eager_ && random_.below(2) == 0) run_next(chosen, Patience::kNone);
  while (queues_[chosen].waiting.size() > kMostWaiting && run_next(chosen, Patience::kNone))
    continue;
}

void Queues::start_callbacks() {
  for (StreamId id = kHost + 1; id < queues_.size(); ++id) {
    while (queues_[id].callbacks > 0 && run_next(id, Patience::kNone)) continue;
  }
}

/// Starts it if need be, and returns whether it has ended. Most end at once, and waiting for those
/// keeps the schedule repeatable.
bool Queues::finish(const std::shared_ptr<Callback>& callback, Patience patience) {
  using namespace std::chrono_literals;
  const bool is_new = !callback->end.valid();
  if (is_new) {
    std::erase_if(callback_threads_, [](const std::future<void>& thread) {
      return thread.wait_for(0s) == std::future_status::ready;
    });
    std::promise<void> end;
    callback->end = end.get_future();
    callback_threads_.push_back(
        std::async(std::launch::async, [this, callback, end = std::move(end)]() mutable {
          running.is_callback = true;
          callback->function();
          end.set_value();
          const std::lock_guard lock(checker_.mutex);
          // A fault stays among the findings, where the host's next call meets it.
          if (callback->is_left_alone) start_callbacks();
        }));
  }
  if (patience == Patience::kEndless) callback->end.wait();
  callback->is_left_alone =
      callback->end.wait_for(is_new ? 50ms : 0ms) != std::future_status::ready;
  return !callback->is_left_alone;
}

bool Queues::has_work(StreamId stream) const {
  const std::deque<Operation>& waiting = queues_[stream].waiting;
  return std::any_of(waiting.begin(), waiting.end(),
                     [](const Operation& operation) { return operation.what != nullptr; });
}

void Queues::shuffle(std::vector<Event>& events) {
  for (std::size_t i = events.size(); i > 1; --i) events[i - 1].swap(events[random_.below(i)]);
}

bool Queues::run_until(const Event& event, Patience patience) {
  while (event && !event->happened) {
    if (!run_next(event->stream, patience)) return false;
  }
  return true;
}

void Queues::throw_if_faulted() const {
  if (checker_.findings.has_fatal()) throw DeviceFault(checker_.findings.fatal());
}

bool Queues::run_next(StreamId stream, Patience patience) {
  throw_if_faulted();
  Queue& queue = queues_[stream];
  if (queue.waiting.empty()) return true;
  // What it waits for was queued before it, and so cannot in turn wait for it.
  if (!run_until(Event(queue.waiting.front().awaited), patience)) return false;
  if (const std::shared_ptr<Callback>& callback = queue.waiting.front().callback) {
    // A callback may tell any thread of the host that the work before it is done.
    checker_.ordering.host_learns(queue.clock);
    checker_.drop_finished_watches();
    if (!finish(callback, patience)) return false;
    --queue.callbacks;
  }
  run_front(stream);
  if (checker_.findings.has_fatal()) run_overtaken_transfers(stream);
  throw_if_faulted();
  return true;
}

/// A kernel may have faulted on stale data, because it did not wait for another stream's copy. That
/// race shows only once the copy has run.
void Queues::run_overtaken_transfers(StreamId faulted) {
  const auto can_run = [](const Operation& next) {
    return (next.what == nullptr || next.is_transfer) && (!next.awaited || next.awaited->happened);
  };
  for (StreamId id = kHost + 1; id < queues_.size(); ++id) {
    const std::deque<Operation>& waiting = queues_[id].waiting;
    while (id != faulted && !waiting.empty() && can_run(waiting.front())) run_front(id);
  }
}

void Queues::run_front(StreamId stream) {
  Queue& queue = queues_[stream];
  const Operation operation = std::move(queue.waiting.front());
  queue.waiting.pop_front();
  advance(queue.clock, operation.host);
  if (operation.awaited) advance(queue.clock, operation.awaited->clock);
  if (operation.recorded) {
    *operation.recorded = {stream, true, queue.clock, std::chrono::steady_clock::now(),
                           operation.recorded->operations};
  }
  if (!operation.work) return;

  Ordering& ordering = checker_.ordering;
  ordering.begin_operation(stream, queue.clock);
  checker_.findings.note_operation(ordering.now(), operation.what, operation.number, operation.grid,
                                   operation.block);
  const std::shared_ptr<Ledger> hosts = std::exchange(checker_.findings.ledger, operation.ledger);
  const auto end = [&] {
    ordering.end_operation();
    checker_.gpus_in_reach = kAllGpus;
    checker_.findings.ledger = hosts;
  };
  try {
    operation.work();
  } catch (...) {
    end();
    throw;
  }
  end();
}

}  // namespace driftlock::emulator

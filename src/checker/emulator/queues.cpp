#include "src/checker/emulator/queues.hpp"

namespace driftlock::emulator {
namespace {

/// A GPU's queues are finite too.
constexpr std::size_t kMostWaiting = 4096;

}  // namespace

Queues::Queues(std::uint64_t seed, Checker& checker) : checker_(checker), queues_(1) {
  reseed(seed);
}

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
  queues_[stream].waiting.push_back(std::move(operation));
}

void Queues::run_unasked() {
  const StreamId chosen = kHost + 1 + random_.below(queues_.size() - 1);
  if (eager_ && random_.below(2) == 0) run_next(chosen);
  while (queues_[chosen].waiting.size() > kMostWaiting) run_next(chosen);
}

bool Queues::has_work(StreamId stream) const {
  const std::deque<Operation>& waiting = queues_[stream].waiting;
  return std::any_of(waiting.begin(), waiting.end(),
                     [](const Operation& operation) { return operation.what != nullptr; });
}

void Queues::shuffle(std::vector<Event>& events) {
  for (std::size_t i = events.size(); i > 1; --i) events[i - 1].swap(events[random_.below(i)]);
}

void Queues::run_until(const Event& event) {
  while (event && !event->happened) run_next(event->stream);
}

void Queues::throw_if_faulted() const {
  if (checker_.findings.has_fatal()) throw DeviceFault(checker_.findings.fatal());
}

void Queues::run_next(StreamId stream) {
  throw_if_faulted();
  Queue& queue = queues_[stream];
  if (queue.waiting.empty()) return;
  // What it waits for was queued before it, and so cannot in turn wait for it.
  run_until(Event(queue.waiting.front().awaited));
  const Operation operation = std::move(queue.waiting.front());
  queue.waiting.pop_front();
  advance(queue.clock, operation.host);
  if (operation.awaited) advance(queue.clock, operation.awaited->clock);
  if (operation.recorded)
    *operation.recorded = {stream, true, queue.clock, std::chrono::steady_clock::now()};
  if (!operation.work) return;

  Ordering& ordering = checker_.ordering;
  ordering.begin_operation(stream, queue.clock);
  checker_.findings.note_operation(ordering.now(), operation.what, operation.number, operation.grid,
                                   operation.block);
  const std::shared_ptr<Ledger> hosts = std::exchange(checker_.findings.ledger, operation.ledger);
  const auto end = [&] {
    ordering.end_operation();
    checker_.findings.ledger = hosts;
  };
  try {
    operation.work();
  } catch (...) {
    end();
    throw;
  }
  end();
  throw_if_faulted();
}

}  // namespace driftlock::emulator

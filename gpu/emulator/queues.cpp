#include <driftlock/gpu/emulator/queues.hpp>

namespace driftlock::emulator {
namespace {

/// A GPU's queues are finite too.
constexpr std::size_t kMostWaiting = 4096;

}  // namespace

Queues::Queues(std::uint64_t seed, Checker& checker)
    : checker_(checker), random_(~seed), eager_(seed % 3 == 0), queues_(1) {}

StreamId Queues::open() {
  // A number may be used again once the host has waited for all that was done under it.
  StreamId id = kHost + 1;
  for (; id < queues_.size(); ++id) {
    const Clock& clock = queues_[id].clock;
    if (queues_[id].open) continue;
    if (clock.size() <= id || clock[id] == 0 || checker_.ordering.host_knows(id, clock[id] - 1))
      break;
  }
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

std::vector<StreamId> Queues::open_streams() const {
  std::vector<StreamId> streams;
  for (StreamId id = kHost + 1; id < queues_.size(); ++id) {
    if (queues_[id].open) streams.push_back(id);
  }
  return streams;
}

void Queues::push(StreamId stream, Operation operation) {
  operation.host = checker_.ordering.snapshot_host();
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
  if (checker_.findings.has_fatal()) throw Fault(checker_.findings.fatal());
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
  if (operation.recorded) *operation.recorded = {stream, true, queue.clock};
  if (!operation.work) return;

  Ordering& ordering = checker_.ordering;
  ordering.begin_operation(stream, queue.clock);
  checker_.findings.note_operation(ordering.now(), operation.what, operation.number, operation.grid,
                                   operation.block);
  try {
    operation.work();
  } catch (...) {
    ordering.end_operation();
    throw;
  }
  ordering.end_operation();
  throw_if_faulted();
}

}  // namespace driftlock::emulator

#include "src/checker/races/ordering.hpp"

#include <algorithm>
#include <bit>

namespace driftlock::emulator {

void advance(Clock& clock, const Clock& other) {
  if (clock.size() < other.size()) clock.resize(other.size());
  for (std::size_t i = 0; i < other.size(); ++i) clock[i] = std::max(clock[i], other[i]);
}

Ordering::Ordering(unsigned warp_size) : graph_(warp_size) {
  warp_shift_ = std::countr_zero(warp_size);
  clock_ = &host_;
}

Clock Ordering::snapshot_host() {
  Clock clock = host_;
  clock[kHost] = ++now_;
  return clock;
}

void Ordering::begin_operation(StreamId stream, Clock& clock) {
  stream_ = stream;
  clock_ = &clock;
  start_ = ++now_;
  if (clock.size() <= stream) clock.resize(stream + 1);
  if (last_end_.size() <= stream) last_end_.resize(stream + 1);
  clock[stream] = start_;
}

void Ordering::end_operation() {
  last_end_[stream_] = (*clock_)[stream_] = ++now_;
  stream_ = kHost;
  clock_ = &host_;
  start_ = kForever;
  thread_id_ = 0;
  thread_ = nullptr;
  block_ = nullptr;
  graph_.clear();
  if (!released_.empty()) released_ = decltype(released_)();
}

bool Ordering::follows_all_operations() const {
  for (std::size_t stream = 0; stream < last_end_.size(); ++stream) {
    if (last_end_[stream] > (stream < clock_->size() ? (*clock_)[stream] : 0)) return false;
  }
  return true;
}

bool Ordering::has_learnt_of(const Stamp& earlier) {
  return graph_.covers(block_->common.acquired, earlier) ||
         graph_.covers(thread_->acquired, earlier);
}

bool Ordering::has_heard_of(const Stamp& earlier) {
  return thread_ != nullptr && earlier.time >= start_ &&
         (graph_.covers(thread_->heard_in_device, earlier) ||
          graph_.covers(thread_->heard_in_block, earlier));
}

void Ordering::merge(ThreadKnowledge& into, const ThreadKnowledge& other) {
  into.acquired = graph_.join(into.acquired, other.acquired);
  into.heard_in_block = graph_.join(into.heard_in_block, other.heard_in_block);
  into.heard_in_device = graph_.join(into.heard_in_device, other.heard_in_device);
  // A fence also serves the threads that its own has met since.
  into.fenced_for_block = graph_.join(into.fenced_for_block, other.fenced_for_block);
  into.fenced_for_device = graph_.join(into.fenced_for_device, other.fenced_for_device);
}

void Ordering::bring_to_barrier(ThreadKnowledge& thread, BlockKnowledge& block) {
  // The last-block example of CUDA's programming guide has a barrier in place of the reader's
  // fence.
  for (Knowledge* const heard : {&thread.heard_in_block, &thread.heard_in_device})
    thread.acquired = graph_.join(thread.acquired, std::exchange(*heard, kNothing));
  if (thread.acquired == kNothing && thread.fenced_for_block == kNothing) return;
  merge(block.common, thread);
  thread = {};
}

void Ordering::synchronise_lanes(std::span<ThreadKnowledge* const> lanes, BlockKnowledge& block,
                                 ThreadId first_lane, std::uint64_t mask, bool whole_warp) {
  ThreadKnowledge common;
  for (const ThreadKnowledge* lane : lanes) merge(common, *lane);
  ++now_;
  if (whole_warp) {
    block.warp_time[warp_of(first_lane)] = now_;
  } else {
    common.acquired = graph_.add({.first_lane = first_lane, .lanes = mask, .lanes_time = now_},
                                 common.acquired, kNothing);
  }
  for (ThreadKnowledge* lane : lanes) *lane = common;
}

void Ordering::share_knowledge(std::span<ThreadKnowledge* const> lanes) {
  Knowledge common = kNothing;
  for (const ThreadKnowledge* lane : lanes) common = graph_.join(common, lane->acquired);
  for (ThreadKnowledge* lane : lanes) lane->acquired = common;
}

void Ordering::fence(Scope scope, std::optional<AccessKind> only_kind) {
  const ThreadId lane = thread_id_ & ((1U << warp_shift_) - 1);
  const Knowledge known = graph_.add({.first_lane = thread_id_ - lane,
                                      .lanes = std::uint64_t{1} << lane,
                                      .lanes_time = ++now_,
                                      .warp_time = block_->warp_time[warp_of(thread_id_)],
                                      .block_time = block_->barrier_time,
                                      .only_kind = only_kind},
                                     thread_->acquired, block_->common.acquired);
  // A full fence takes in all earlier ones.
  const auto renew = [&](Knowledge& fenced) {
    fenced = only_kind ? graph_.join(fenced, known) : known;
  };
  renew(thread_->fenced_for_block);
  if (scope == Scope::kDevice) renew(thread_->fenced_for_device);
}

void Ordering::acquire_heard(Scope scope) {
  const auto take = [&](Knowledge& heard) {
    thread_->acquired = graph_.join(thread_->acquired, std::exchange(heard, kNothing));
  };
  take(thread_->heard_in_block);
  if (scope == Scope::kDevice) take(thread_->heard_in_device);
}

void Ordering::listen(const void* address, Order order) {
  if (released_.empty()) return;
  const auto learn = [&](std::uint64_t block, Knowledge& heard) {
    const auto found = released_.find({address, block});
    Knowledge& known = order.acquires ? thread_->acquired : heard;
    if (found != released_.end()) known = graph_.join(known, found->second);
  };
  learn(block_of(thread_id_), thread_->heard_in_block);
  if (order.scope == Scope::kDevice) learn(kAllBlocks, thread_->heard_in_device);
}

/// A write that releases is a fence for its own address only.
void Ordering::release(const void* address, AccessKind kind, Order order) {
  if (!order.releases) return publish(address, kind, order.scope);
  const ThreadKnowledge before = *thread_;
  fence(order.scope);
  publish(address, kind, order.scope);
  *thread_ = before;
}

void Ordering::publish(const void* address, AccessKind kind, Scope scope) {
  if (last_fence() == kNothing) return;
  // Whoever sees this write comes after it too, and may for instance reset the counter.
  const ThreadId lane = thread_id_ & ((1U << warp_shift_) - 1);
  const Knowledge itself = graph_.add({.first_lane = thread_id_ - lane,
                                       .lanes = std::uint64_t{1} << lane,
                                       .lanes_time = ++now_,
                                       .only_kind = kind},
                                      kNothing, kNothing);
  const auto pass_on = [&](std::uint64_t block, Knowledge ThreadKnowledge::*fenced) {
    for (const Knowledge known : {thread_->*fenced, block_->common.*fenced, itself}) {
      if (known == kNothing) continue;
      Knowledge& there = released_[{address, block}];
      there = graph_.join(there, known);
    }
  };
  pass_on(block_of(thread_id_), &ThreadKnowledge::fenced_for_block);
  if (scope == Scope::kDevice) pass_on(kAllBlocks, &ThreadKnowledge::fenced_for_device);
}

}  // namespace driftlock::emulator

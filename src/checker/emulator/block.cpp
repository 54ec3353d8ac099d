#include "src/checker/emulator/block.hpp"

#include "src/checker/races/thread_hazards.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace driftlock::emulator {
namespace {

/// A lane that has polled this often will not join its warp's other lanes soon.
constexpr std::uint64_t kPollsOfASpinningLane = 32;

template <class Visit>
void for_each_lane(std::uint64_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

constexpr std::uint64_t bit(unsigned lane) { return std::uint64_t{1} << lane; }

const char* wait_of(const Thread& thread) {
  return thread.state == ThreadState::kAtBarrier ? "barrier" : "warp collective";
}

}  // namespace

Block::Block(const BlockRules& rules)
    : rules_(rules), warp_shift_(std::countr_zero(rules.warp_size)) {
  const Extent size = rules.size;
  threads_.reserve(volume(size));
  for (unsigned rank = 0; rank < volume(size); ++rank) {
    threads_.push_back({index_in(size, rank), rank});
    if (rank % rules.warp_size == 0) warps_.push_back({});
    warps_.back().all |= bit(rank % rules.warp_size);
  }
}

void Block::start(std::uint64_t rank, Extent index) {
  index_ = index;
  first_id_ = rank * kMaxThreadsPerBlock;
  live_ = threads_.size();
  barriers_passed_ = 0;
  knowledge = {};
  ready.resize(threads_.size());
  for (Thread& thread : threads_) {
    thread.state = ThreadState::kReady;
    thread.poll = thread.taken = {};
    thread.last_access = kNoSite;
    thread.clock = 0;
    thread.restricted = nullptr;
    thread.knowledge = {};
    thread.flagged_fence = kNothing;
    ready[thread.rank] = &thread;
  }
  for (Warp& warp : warps_) warp.live = warp.all;
}

Party Block::party(const char* action, const Thread& thread) const {
  const Site site = thread.state == ThreadState::kExited ? kNoSite : thread.site;
  return {action, rules_.ordering.stamp_of(id_of(thread), site)};
}

void Block::exit(Thread& thread) {
  --live_;
  thread.state = ThreadState::kExited;
  Warp& warp = warps_[warp_of(thread)];
  const Thread* const lanes = lanes_of(warp_of(thread));
  warp.live &= ~bit(&thread - lanes);
  for_each_lane(warp.waiting, [&](unsigned lane) {
    if ((warp.waiting & bit(lane)) != 0) release_collective_if_complete(lanes[lane]);
  });
  if (!at_barrier_.empty()) release_barrier_if_complete();
}

void Block::arrive_at_barrier(Thread& thread) {
  thread.state = ThreadState::kAtBarrier;
  at_barrier_.push_back(&thread);
  release_barrier_if_complete();
}

void Block::release_barrier_if_complete() {
  if (at_barrier_.size() != live_) return;
  if (rules_.checked) {
    check_barrier();
    for (Thread* thread : at_barrier_)
      rules_.ordering.bring_to_barrier(thread->knowledge, knowledge);
    rules_.ordering.pass_barrier(knowledge);
  }
  std::uint64_t count = 0;
  std::uint64_t latest = 0;
  for (const Thread* thread : at_barrier_) {
    count += thread->value;
    latest = std::max(latest, thread->clock);
  }
  for (Thread* thread : at_barrier_) {
    thread->clock = latest;
    thread->value = count;
    thread->state = ThreadState::kReady;
    thread->poll.repeats = 0;
  }
  ++barriers_passed_;
  ready.swap(at_barrier_);  // Nobody else is left to be ready.
}

void Block::check_barrier() const {
  const Thread& first = *at_barrier_.front();
  Site compared = first.site;
  Site last_access = kMaxSites;
  for (const Thread& other : threads_) {
    if (other.state == ThreadState::kExited) {
      if (std::exchange(last_access, other.last_access) == other.last_access) continue;
      report_missed_barrier(rules_.findings, party("barrier", first),
                            {"exit", rules_.ordering.stamp_of(id_of(other), other.last_access)},
                            live_, threads_.size());
      continue;
    }
    if (other.site == compared) continue;
    compared = other.site;
    if (rules_.findings.sites().is_same_call(first.site, other.site)) continue;
    return report_different_barriers(rules_.findings, party("barrier", first),
                                     party("barrier", other));
  }
}

void Block::arrive_at_collective(Thread& thread) {
  thread.state = ThreadState::kInCollective;
  warps_[warp_of(thread)].waiting |= bit(thread.rank & (rules_.warp_size - 1));
  if (thread.call.lanes == Lanes::kActive) ++waiting_for_active_;
  release_collective_if_complete(thread);
}

void Block::release_collective_if_complete(const Thread& member) {
  if (member.call.lanes == Lanes::kActive) return;
  const Warp& warp = warps_[warp_of(member)];
  const std::uint64_t members = member.call.mask & warp.live;
  if ((members & ~warp.waiting) != 0) return;

  const Thread* const lanes = lanes_of(warp_of(member));
  bool same_call = true;
  for_each_lane(members, [&](unsigned lane) {
    const WarpCall& call = lanes[lane].call;
    same_call &= call.kind == member.call.kind && (call.mask & warp.live) == members;
  });
  if (!same_call) return;
  if (rules_.checked) check_exited_lanes(member, member.call.mask & warp.all & ~warp.live);
  release_collective(warp_of(member), members);
}

void Block::check_exited_lanes(const Thread& member, std::uint64_t exited) const {
  if (exited == 0 || member.call.lanes != Lanes::kNamed) return;
  if (rules_.may_name_exited_lanes &&
      std::ranges::none_of(warp_around(member), [&](const Thread& lane) {
        return lane.state == ThreadState::kInCollective && lane.call.kind == Collective::kShuffle &&
               lane.call.mask == member.call.mask &&
               (exited >> lane.call.source_lane % 64 & 1) != 0;
      }))
    return;
  const Thread& absent = threads_[(warp_of(member) << warp_shift_) + std::countr_zero(exited)];
  report_exited_lanes(rules_.findings, party("warp collective", member), party("exit", absent),
                      member.call.mask & warps_[warp_of(member)].all, exited);
}

void Block::release_active_lanes() {
  for (unsigned warp = 0; warp < warps_.size() && waiting_for_active_ > 0; ++warp) {
    const Thread* const lanes = lanes_of(warp);
    // Lanes that are behind in the code go first, so that they catch up with the others.
    const Thread* hindmost = nullptr;
    std::uint64_t members = 0;
    bool settled = true;
    for_each_lane(warps_[warp].live, [&](unsigned lane) {
      const Thread& thread = lanes[lane];
      settled &= thread.state != ThreadState::kReady || thread.poll.repeats > kPollsOfASpinningLane;
      if (thread.state != ThreadState::kInCollective || thread.call.lanes != Lanes::kActive) return;
      if (hindmost == nullptr ||
          rules_.findings.sites().comes_before(thread.site, hindmost->site)) {
        hindmost = &thread;
        members = 0;
      }
      if (thread.site == hindmost->site) members |= bit(lane);
    });
    if (!settled || members == 0) continue;
    waiting_for_active_ -= std::popcount(members);
    release_collective(warp, members);
  }
}

void Block::release_collective(unsigned warp, std::uint64_t members) {
  Thread* const lanes = lanes_of(warp);
  std::array<std::uint64_t, 64> values;
  std::array<ThreadKnowledge*, 64> met;
  std::size_t count = 0;
  std::uint64_t ballot = 0;
  for_each_lane(members, [&](unsigned lane) {
    values[lane] = lanes[lane].value;
    ballot |= (values[lane] & 1) << lane;
    met[count++] = &lanes[lane].knowledge;
  });

  // Shuffles and votes do not order memory.
  if (rules_.checked && lanes[std::countr_zero(members)].call.kind == Collective::kSync) {
    rules_.ordering.synchronise_lanes({met.data(), count}, knowledge, id_of(*lanes), members,
                                      members == warps_[warp].all);
  }
  warps_[warp].waiting &= ~members;
  for_each_lane(members, [&](unsigned lane) {
    Thread& thread = lanes[lane];
    thread.value = thread.call.kind == Collective::kBallot ? ballot : 0;
    if (thread.call.kind == Collective::kShuffle) {
      const unsigned source = thread.call.source_lane;
      thread.value = source < 64 && (members & bit(source)) != 0 ? values[source] : rules_.poison;
    } else if (thread.call.kind == Collective::kMatch) {
      for_each_lane(members, [&](unsigned other) {
        if (values[other] == values[lane]) thread.value |= bit(other);
      });
    }
    thread.state = ThreadState::kReady;
    thread.poll.repeats = 0;
    ready.push_back(&thread);
  });
}

void Block::report_deadlock() const {
  // A barrier alone always completes, so some lane waits in a collective, for a lane that waits
  // too.
  const auto waiting = std::find_if(threads_.begin(), threads_.end(), [](const Thread& thread) {
    return thread.state == ThreadState::kInCollective;
  });
  const Warp& warp = warps_[warp_of(*waiting)];
  const Thread* awaited = &*waiting;
  for_each_lane(waiting->call.mask & warp.live, [&](unsigned lane) {
    const Thread& other = threads_[(warp_of(*waiting) << warp_shift_) + lane];
    if (other.state == ThreadState::kAtBarrier || other.call.kind != waiting->call.kind ||
        ((other.call.mask ^ waiting->call.mask) & warp.live) != 0) {
      awaited = &other;
    }
  });
  emulator::report_deadlock(rules_.findings, party(wait_of(*waiting), *waiting),
                            party(wait_of(*awaited), *awaited), waiting->call.mask & warp.all,
                            at_barrier_.size(), live_ - at_barrier_.size());
}

}  // namespace driftlock::emulator

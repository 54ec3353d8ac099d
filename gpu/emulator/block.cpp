#include <driftlock/gpu/emulator/block.hpp>

#include <algorithm>
#include <array>

namespace driftlock::emulator {
namespace {

template <class Visit>
void for_each_lane(std::uint64_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

}  // namespace

Block::Block(dim3 size, unsigned warp_size)
    : warp_shift_(std::countr_zero(warp_size)), warps_((volume(size) + warp_size - 1) / warp_size) {
  for (unsigned rank = 0; rank < volume(size); ++rank) {
    threads_.push_back({{rank % size.x, rank / size.x % size.y, rank / size.x / size.y}, rank});
  }
}

void Block::start(uint3 index) {
  index_ = index;
  live_ = threads_.size();
  ready.resize(threads_.size());
  for (Thread& thread : threads_) ready[thread.rank] = &thread;
  for (std::size_t warp = 0; warp < warps_.size(); ++warp) {
    const std::size_t lanes =
        std::min(std::size_t{1} << warp_shift_, live_ - (warp << warp_shift_));
    warps_[warp] = {~std::uint64_t{0} >> (64 - lanes), 0};
  }
}

void Block::arrive_at_barrier(Thread& thread) {
  at_barrier_.push_back(&thread);
  release_barrier_if_complete();
}

void Block::arrive_at_collective(Thread& thread) {
  const unsigned warp = thread.rank >> warp_shift_;
  warps_[warp].waiting |= std::uint64_t{1} << (thread.rank - (warp << warp_shift_));
  release_collective_if_complete(thread);
}

void Block::exit(const Thread& thread) {
  --live_;
  const unsigned first = thread.rank >> warp_shift_ << warp_shift_;
  Warp& warp = warps_[thread.rank >> warp_shift_];
  warp.live &= ~(std::uint64_t{1} << (thread.rank - first));
  for_each_lane(warp.waiting, [&](unsigned lane) {
    if ((warp.waiting >> lane & 1) != 0) release_collective_if_complete(threads_[first + lane]);
  });
  if (!at_barrier_.empty()) release_barrier_if_complete();
}

void Block::release_barrier_if_complete() {
  if (at_barrier_.size() == live_) ready.swap(at_barrier_);  // Nobody else is left to be ready.
}

void Block::release_collective_if_complete(const Thread& member) {
  Warp& warp = warps_[member.rank >> warp_shift_];
  const std::uint64_t members = member.mask & warp.live;
  if ((members & ~warp.waiting) != 0) return;

  Thread* const lanes = &threads_[member.rank >> warp_shift_ << warp_shift_];
  std::array<std::uint64_t, 64> values;
  std::uint64_t ballot = 0;
  bool same_call = true;
  for_each_lane(members, [&](unsigned lane) {
    same_call &= lanes[lane].kind == member.kind && (lanes[lane].mask & warp.live) == members;
    values[lane] = lanes[lane].value;
    ballot |= (values[lane] & 1) << lane;
  });
  if (!same_call) return;

  warp.waiting &= ~members;
  for_each_lane(members, [&](unsigned lane) {
    Thread& thread = lanes[lane];
    if (thread.kind == Collective::kBallot) thread.value = ballot;
    if (thread.kind == Collective::kShuffle) {
      // A GPU leaves the value of an absent lane undefined; this one is easy to spot.
      const bool present = (members >> thread.source_lane & 1) != 0;
      thread.value = present ? values[thread.source_lane] : 0xDEADBEEFDEADBEEF;
    }
    ready.push_back(&thread);
  });
}

std::string Block::describe_waits() const {
  return "in block (" + std::to_string(index_.x) + ", " + std::to_string(index_.y) + ", " +
         std::to_string(index_.z) + "), " + std::to_string(at_barrier_.size()) +
         " threads wait at a barrier and " + std::to_string(live_ - at_barrier_.size()) +
         " in warp collectives";
}

}  // namespace driftlock::emulator

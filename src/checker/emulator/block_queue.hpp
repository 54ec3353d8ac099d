#pragma once

#include <driftlock/checker/emulator/device.hpp>
#include "src/checker/emulator/progress.hpp"
#include "src/checker/emulator/random.hpp"
#include "src/checker/races/findings.hpp"

#include <deque>
#include <numeric>
#include <vector>

namespace driftlock::emulator {

/// The order in which blocks and warps start. Of any four seeds in a row, one goes up and one goes
/// down, so that each of two rivals is the first once.
enum class StartOrder { kDown, kShuffled, kUp };
constexpr StartOrder start_order_of(const Schedule& schedule) {
  if (schedule.seed % 4 == 0) return StartOrder::kDown;
  return schedule.seed % 4 == 3 ? StartOrder::kUp : StartOrder::kShuffled;
}

/// The blocks of a launch that have not started. They come in the seed's order until the launch
/// stalls. From then on the lowest comes first, as on a GPU, where a look-back scan relies on it.
class BlockQueue {
 public:
  BlockQueue(std::uint64_t blocks, StartOrder order, Random& random)
      : started_(blocks),
        left_(blocks),
        next_(random.below(blocks)),
        stride_(1 + random.below(blocks)) {
    if (order != StartOrder::kShuffled) {
      next_ = order == StartOrder::kUp ? 0 : blocks - 1;
      stride_ = order == StartOrder::kUp ? 1 : blocks - 1;
    }
    // Stepping by a stride that is coprime to their number visits each block once.
    while (std::gcd(stride_, blocks) != 1) ++stride_;
  }

  [[nodiscard]] bool empty() const { return left_ == 0; }

  std::uint64_t take() {
    while (started_[next_]) next_ = (next_ + stride_) % started_.size();
    started_[next_] = true;
    --left_;
    return next_;
  }

  void go_on_in_order() {
    if (!in_order_) next_ = 0;
    stride_ = 1;
    in_order_ = true;
  }

 private:
  std::vector<bool> started_;
  std::uint64_t left_, next_, stride_;
  bool in_order_ = false;
};

/// Gives the resident blocks of a launch turns, in a random order, until all have finished or there
/// is a fatal hazard. `make_block()` gives room for one more, which counts as finished.
/// `take_turn(block, fresh_rank)` first starts a new block in it, if it is given a rank. It returns
/// false if the turn was spent on waiting for a change; while all blocks wait, more join them.
template <class MakeBlock, class TakeTurn>
void run_resident_blocks(Extent grid, Extent block_size, const Schedule& schedule, Random& random,
                         Progress& progress, const Findings& findings, MakeBlock make_block,
                         TakeTurn take_turn) {
  constexpr std::uint64_t kMostResidentThreads = 65536;
  struct Slot {
    decltype(make_block()) block;
    /// The count of changes when the block last spent a turn on waiting for one.
    std::uint64_t stalled_at = 0;
  };
  BlockQueue queue(volume(grid), start_order_of(schedule), random);
  std::deque<Slot> slots;
  std::vector<Slot*> resident;
  const auto add_slot = [&] { resident.push_back(&slots.emplace_back(Slot{make_block()})); };
  while (resident.size() < std::min<std::uint64_t>(schedule.resident_blocks, volume(grid)))
    add_slot();

  while (!resident.empty() && !findings.has_fatal()) {
    const auto chosen =
        resident.begin() + static_cast<std::ptrdiff_t>(random.below(resident.size()));
    Slot& slot = **chosen;
    const bool is_fresh = slot.block.finished();
    if (is_fresh && queue.empty()) {
      resident.erase(chosen);
      continue;
    }
    if (take_turn(slot.block, is_fresh ? std::optional(queue.take()) : std::nullopt)) continue;

    slot.stalled_at = progress.changes();
    const bool all_stalled = std::all_of(resident.begin(), resident.end(), [&](const Slot* each) {
      return !each->block.finished() && each->stalled_at == progress.changes();
    });
    if (all_stalled && !queue.empty() &&
        (resident.size() + 1) * volume(block_size) <= kMostResidentThreads) {
      queue.go_on_in_order();
      add_slot();
      progress.note_work();
    }
  }
}

}  // namespace driftlock::emulator

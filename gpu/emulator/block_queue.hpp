#pragma once

#include <driftlock/gpu/emulator/random.hpp>

#include <numeric>
#include <vector>

namespace driftlock::emulator {

/// The blocks of a launch that have not started. They come in a shuffled order until the launch
/// stalls. From then on the lowest comes first, as on a GPU, where a look-back scan relies on it.
class BlockQueue {
 public:
  BlockQueue(std::uint64_t blocks, Random& random)
      : started_(blocks),
        left_(blocks),
        next_(random.below(blocks)),
        stride_(1 + random.below(blocks)) {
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

}  // namespace driftlock::emulator

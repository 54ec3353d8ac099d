#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

namespace driftlock::gpu {

/// Keeps the blocks that one in-order stream has released, for its later allocations, since a
/// device's own allocator is slow and waits. It serves HIP, whose memory pools hang, return null or
/// hoard memory in several releases, and NVIDIA cards that have no pools.
class BlockCache {
 public:
  /// `allocate` gives null if there is no room. `release` must first wait for the block's users.
  BlockCache(std::function<void*(std::size_t)> allocate, std::function<void(void*)> release)
      : allocate_(std::move(allocate)), release_(std::move(release)) {}
  ~BlockCache() { trim_to(0); }
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;

  /// Null if there is no room, even with nothing kept.
  void* take(std::size_t wanted) {
    const std::lock_guard lock(mutex_);
    const std::size_t bytes = size_class_of(wanted);
    void* block = nullptr;
    if (const auto kept = idle_.find(bytes); kept != idle_.end()) {
      block = idle_.extract(kept).mapped();
      idle_bytes_ -= bytes;
    } else {
      // Sizes differ from frame to frame, so no more is kept than was ever in use at once.
      trim_to(peak_bytes_);
      block = allocate_(bytes);
    }
    if (block == nullptr && !idle_.empty()) {
      trim_to(0);
      block = allocate_(bytes);
    }
    if (block == nullptr) return nullptr;
    in_use_[block] = bytes;
    used_bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
    return block;
  }

  void give_back(void* block) {
    const std::lock_guard lock(mutex_);
    const std::size_t bytes = in_use_.extract(block).mapped();
    idle_.emplace(bytes, block);
    idle_bytes_ += bytes;
    used_bytes_ -= bytes;
  }

 private:
  /// There are eight sizes to each power of two, so at most an eighth of a large block is wasted.
  static std::size_t size_class_of(std::size_t bytes) {
    constexpr std::size_t kSmallest = 512;
    const std::size_t step = std::max(std::bit_floor(bytes) / 8, kSmallest);
    return std::max((bytes + step - 1) / step * step, bytes);
  }

  /// The largest go first, which takes the fewest calls.
  void trim_to(std::size_t bytes) {
    while (idle_bytes_ > bytes) {
      const auto largest = idle_.extract(std::prev(idle_.end()));
      idle_bytes_ -= largest.key();
      release_(largest.mapped());
    }
  }

  std::function<void*(std::size_t)> allocate_;
  std::function<void(void*)> release_;
  std::mutex mutex_;
  std::multimap<std::size_t, void*> idle_;
  std::unordered_map<void*, std::size_t> in_use_;
  std::size_t idle_bytes_ = 0, used_bytes_ = 0, peak_bytes_ = 0;
};

}  // namespace driftlock::gpu

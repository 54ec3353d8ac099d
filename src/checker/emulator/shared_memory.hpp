#pragma once

#include "src/checker/emulator/image.hpp"
#include "src/checker/races/buffer.hpp"

namespace driftlock::emulator {

/// One block's shared memory.
struct SharedCopies {
  struct Copy {
    Buffer buffer;
    std::vector<std::byte> saved;  ///< While another block's is in place.
    bool in_use = false;
  };
  std::vector<Copy> by_region;
  std::vector<Copy*> in_use;
};

/// The shared memory of a launch. `__shared__` variables are the thread-local storage of the
/// kernel's image, so the blocks take turns at having their contents in that place.
///
/// Unchecked, the storage is swapped whole. Checked, each variable is a buffer of its own, which a
/// block gets when it first touches it.
class SharedMemory {
 public:
  /// `dynamic` is what the launch asked for, and has a gap of kGap on each side.
  SharedMemory(const Image& image, std::span<std::byte> dynamic, bool checked, int poison);
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  static constexpr std::size_t kGap = DRIFTLOCK_VARIABLE_ALIGNMENT;

  /// Puts a block's contents in place; for a `fresh` block, poison.
  void enter(SharedCopies& block, bool fresh);
  /// The block in place has finished.
  void vacate() { current_ = nullptr; }

  [[nodiscard]] bool is_near(const std::byte* address) const {
    return lies_in(address, storage_) || lies_in(address, around_dynamic_);
  }
  /// The current block's buffer at or nearest to an address that `is_near`. Null for the
  /// compiler's own variables.
  Buffer* buffer_near(const std::byte* address);
  /// Of the dynamic memory and the variables that any block has touched.
  [[nodiscard]] std::size_t bytes_used() const { return bytes_used_; }

 private:
  SharedCopies::Copy& take_into_use(std::size_t region);

  const std::vector<Variable>* variables_ = nullptr;  // Null if unchecked.
  std::span<std::byte> storage_, dynamic_, around_dynamic_;
  std::vector<std::byte> hosts_storage_;
  std::vector<bool> counted_;
  std::size_t bytes_used_;
  int poison_;
  SharedCopies* current_ = nullptr;
};

}  // namespace driftlock::emulator

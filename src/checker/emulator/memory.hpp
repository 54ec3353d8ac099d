#pragma once

#include <driftlock/checker/emulator/device.hpp>
#include "src/checker/emulator/image.hpp"
#include "src/checker/races/arena.hpp"
#include "src/checker/races/checker.hpp"

namespace driftlock::emulator {

/// A device's global memory: its allocations, and the variables of the images whose kernels it
/// runs.
class Memory {
 public:
  Memory(Checker& checker, Checks checks);

  /// Throws std::bad_alloc.
  Buffer& allocate(std::size_t bytes, std::string name, Space space, Site site);
  /// For `malloc` in a kernel. Null if the heap is full.
  Buffer* allocate_on_heap(std::size_t bytes, Site site);
  /// Reports it and returns false if `block` is not the start of a live allocation.
  bool release(const void* block, Site site);

  /// The allocation at or around `address`, if any.
  [[nodiscard]] Buffer* allocation_near(const void* address) const {
    if (!arena_.contains(address)) return nullptr;
    Buffer* const buffer = arena_.buffer_near(address);
    return buffer != nullptr && buffer->owner == &checker_ ? buffer : nullptr;
  }
  /// The device variable at or around an address of `image`, if any. With `may_overrun`, a
  /// variable of the host's just after one counts as around it.
  Buffer* variable_near(const Image& image, const void* address, bool may_overrun);
  /// The host's own memory that kernels may reach.
  [[nodiscard]] Buffer* registered_at(const void* address) const;
  /// Any of those.
  Buffer* buffer_near(const void* address);

  /// These return false for a wrong range.
  bool register_memory(std::span<std::byte> range);
  bool unregister_memory(const void* begin) { return registered_.erase(begin) > 0; }

  std::size_t most_heap_bytes = std::size_t{8} << 20;
  /// Whether any memory has been open to both the host and kernels.
  bool has_shared_with_host = false;

 private:
  Arena& arena_ = Arena::instance();
  Checker& checker_;
  Checks checks_;
  std::unordered_map<const Variable*, Buffer> variables_;
  std::map<const void*, std::unique_ptr<Buffer>> registered_;  // By start.
  std::size_t heap_bytes_ = 0;
};

}  // namespace driftlock::emulator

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
  /// Either of them.
  Buffer* buffer_near(const void* address);

 private:
  Arena& arena_ = Arena::instance();
  Checker& checker_;
  Checks checks_;
  std::unordered_map<const Variable*, Buffer> variables_;
};

}  // namespace driftlock::emulator

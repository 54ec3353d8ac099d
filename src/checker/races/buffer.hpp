#pragma once

#include <driftlock/checker/emulator/space.hpp>
#include "src/checker/races/shadow.hpp"

#include <map>
#include <span>
#include <string>

namespace driftlock::emulator {

class Checker;

inline bool lies_in(const void* address, std::span<const std::byte> range) {
  return reinterpret_cast<std::uintptr_t>(address) -
             reinterpret_cast<std::uintptr_t>(range.data()) <
         range.size();
}

/// A piece that a program has carved from a pool.
struct SubBuffer {
  std::string name;
  std::size_t bytes = 0;
  Stamp freed{};
};

/// A bit for each GPU that a device stands for.
using Gpus = std::uint32_t;
inline constexpr Gpus kAllGpus = ~Gpus{0};

/// An allocation or a variable.
struct Buffer {
  std::string name;
  Space space = Space::kGlobal;
  std::span<std::byte> memory;
  Site allocated = kNoSite;
  Stamp freed{};  ///< Its time is zero while the buffer lives.
  Shadow shadow;
  /// By offset. Once there are any, kernels may touch nothing else.
  std::map<std::size_t, SubBuffer> parts;
  /// Whose device it belongs to.
  Checker* owner = nullptr;
  Gpus home = kAllGpus;
  bool is_constant = false;
  /// The virtual device notes when a kernel last wrote to it.
  Time written_at = 0;
  bool is_on_heap = false;  ///< Whether a kernel has allocated it.
  /// Of an allocation in a stream: whether that has yet to come to it, and else when it did.
  bool is_awaited = false;
  Stamp provided{};

  [[nodiscard]] std::int64_t offset_of(const void* address) const {
    return static_cast<const std::byte*>(address) - memory.data();
  }
  [[nodiscard]] bool holds(std::int64_t offset, std::size_t bytes) const {
    return static_cast<std::size_t>(offset) <= memory.size() && bytes <= memory.size() - offset;
  }
  /// The sub-buffer that starts last at or before `offset`, or else the first.
  [[nodiscard]] auto part_near(std::int64_t offset) const {
    const auto after = parts.upper_bound(std::max<std::int64_t>(offset, 0));
    return after == parts.begin() ? after : std::prev(after);
  }
};

}  // namespace driftlock::emulator

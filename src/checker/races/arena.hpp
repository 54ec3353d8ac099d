#pragma once

#include "src/checker/races/buffer.hpp"

#include <memory>
#include <mutex>

namespace driftlock::emulator {

/// The address range of all emulated devices' allocations. Each has a wide gap on both sides, and
/// its addresses stay out of use for as long as possible after it is freed. So a stray pointer
/// still tells which buffer it came from, and following it harms nothing.
class Arena {
 public:
  static Arena& instance();

  [[nodiscard]] bool contains(const void* address) const { return lies_in(address, range_); }
  /// The live or freed buffer at or around an address that the arena contains. May be null.
  [[nodiscard]] Buffer* buffer_near(const void* address) const {
    return by_unit_[(static_cast<const std::byte*>(address) - range_.data()) / kUnitBytes];
  }

  [[nodiscard]] std::span<std::byte> range() const { return range_; }
  /// A second address for the same byte, which the host cannot follow: no memory is mapped there.
  [[nodiscard]] std::byte* hidden(std::byte* address) const { return address + range_.size(); }
  /// The inverse. It leaves any other address as it is.
  template <class Pointee>
  [[nodiscard]] Pointee* revealed(Pointee* address) const {
    if (!lies_in(address, {hidden(range_.data()), range_.size()})) return address;
    return range_.data() + (static_cast<const std::byte*>(address) - hidden(range_.data()));
  }

  /// It is filled with the byte `poison`. A large one takes memory only where it is touched. Throws
  /// std::bad_alloc.
  Buffer& allocate(std::size_t bytes, int poison, Checker& owner);
  /// Gives the pages back, and keeps the record.
  void release(Buffer& buffer, const Stamp& stamp);
  /// Drops all records of a device.
  void forget(const Checker& owner);

 private:
  static constexpr std::size_t kUnitBytes = std::size_t{1} << 16;

  struct Placed {
    std::size_t units;
    Buffer buffer;
  };
  using Places = std::map<std::size_t, Placed>;  // By first unit.

  Arena();
  std::size_t find_room(std::size_t units);
  void fill(std::span<std::byte> memory, int poison);
  void count_out(const Buffer& buffer);
  Places::iterator erase(Places::iterator place);

  std::span<std::byte> range_;
  Buffer** by_unit_ = nullptr;
  std::mutex mutex_;
  Places places_;
  std::size_t next_unit_ = 0;
  std::size_t live_bytes_ = 0, live_buffers_ = 0;
  // A file in memory that holds only this byte.
  int poison_file_ = -1, filed_poison_ = -1;
};

}  // namespace driftlock::emulator

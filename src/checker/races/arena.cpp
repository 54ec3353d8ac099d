#include "src/checker/races/arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

namespace driftlock::emulator {
namespace {

constexpr std::size_t kMostBytes = std::size_t{256} << 30;
constexpr std::size_t kFewestBytes = std::size_t{64} << 20;
/// Gaps are wide until live buffers take a quarter of the range, and then have one unit.
constexpr std::size_t kWideGapUnits = 128;

void* reserve(std::size_t bytes, void* place = nullptr) {
  void* const pages =
      mmap(place, bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place != nullptr ? MAP_FIXED : 0), -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_DONTDUMP);
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  return pages;
}

/// From this size on, memory is a private copy of the poison's file, again and again.
constexpr std::size_t kPoisonFileBytes = std::size_t{4} << 20;

/// What all devices have together. The host need not have as much.
constexpr std::size_t kMostLiveBytes = std::size_t{64} << 30;

/// Makes the pages fresh and zero again.
void clear(std::byte* begin, std::size_t bytes) {
  if (bytes < kPoisonFileBytes) {
    madvise(begin, bytes, MADV_DONTNEED);
  } else {
    reserve(bytes, begin);
  }
}

}  // namespace

Arena& Arena::instance() {
  static Arena& arena = *new Arena;  // Kernels may still run while the program exits.
  return arena;
}

Arena::Arena() {
  // Under a limit on address space, half of what is left stays free for other uses.
  for (std::size_t bytes = kMostBytes; bytes >= kFewestBytes && range_.empty(); bytes /= 2) {
    auto* const pages = static_cast<std::byte*>(reserve(4 * bytes));
    if (pages == nullptr) continue;
    mprotect(pages + bytes, bytes, PROT_NONE);  // The hidden addresses.
    munmap(pages + 2 * bytes, 2 * bytes);
    range_ = {pages, bytes};
  }
  by_unit_ = static_cast<Buffer**>(reserve(range_.size() / kUnitBytes * sizeof(void*)));
  if (by_unit_ == nullptr) throw std::bad_alloc();
}

void Arena::count_out(const Buffer& buffer) {
  live_bytes_ -= buffer.memory.size();
  --live_buffers_;
}

Arena::Places::iterator Arena::erase(Places::iterator place) {
  std::fill_n(by_unit_ + place->first, place->second.units, nullptr);
  clear(&range_[place->first * kUnitBytes], place->second.units * kUnitBytes);
  if (place->second.buffer.freed.time == 0) count_out(place->second.buffer);
  return places_.erase(place);
}

std::size_t Arena::find_room(std::size_t units) {
  for (int laps = 0; laps < 2;) {
    if (next_unit_ + units > range_.size() / kUnitBytes) {
      next_unit_ = 0;
      ++laps;
      continue;
    }
    const auto place = places_.lower_bound(next_unit_);
    if (place == places_.end() || place->first >= next_unit_ + units) {
      return std::exchange(next_unit_, next_unit_ + units);
    }
    if (place->second.buffer.freed.time != 0) {
      erase(place);
    } else {
      next_unit_ = place->first + place->second.units;
    }
  }
  throw std::bad_alloc();
}

void Arena::fill(std::span<std::byte> memory, int poison) {
  if (memory.size() >= kPoisonFileBytes && poison != filed_poison_) {
    close(poison_file_);
    poison_file_ = memfd_create("poison", MFD_CLOEXEC);
    const std::string bytes(kPoisonFileBytes, static_cast<char>(poison));
    if (write(poison_file_, bytes.data(), bytes.size()) != std::ssize(bytes))
      throw std::bad_alloc();
    filed_poison_ = poison;
  }
  for (; memory.size() >= kPoisonFileBytes; memory = memory.subspan(kPoisonFileBytes)) {
    if (mmap(memory.data(), kPoisonFileBytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, poison_file_, 0) == MAP_FAILED)
      throw std::bad_alloc();
  }
#ifdef MADV_POPULATE_WRITE
  // One call is cheaper than a fault for each page.
  if (memory.size() > kUnitBytes / 4) madvise(memory.data(), memory.size(), MADV_POPULATE_WRITE);
#endif
  std::ranges::fill(memory, static_cast<std::byte>(poison));
}

Buffer& Arena::allocate(std::size_t bytes, int poison, Checker& owner) {
  const std::lock_guard lock(mutex_);
  if (bytes > kMostLiveBytes - live_bytes_) throw std::bad_alloc();
  const std::size_t own_units = bytes / kUnitBytes + 1;
  const bool has_room = (live_buffers_ + 1) * 2 * kWideGapUnits < range_.size() / kUnitBytes / 4;
  const std::size_t gap = has_room ? kWideGapUnits : 1;
  const std::size_t units = own_units + 2 * gap;
  const std::size_t first = find_room(units);
  const std::span<std::byte> memory = range_.subspan((first + gap) * kUnitBytes, bytes);
  fill(memory, poison);
  Buffer& buffer = places_.emplace(first, Placed{units, {}}).first->second.buffer;
  buffer.memory = memory;
  buffer.owner = &owner;
  std::fill_n(by_unit_ + first, units, &buffer);
  live_bytes_ += bytes;
  ++live_buffers_;
  return buffer;
}

void Arena::release(Buffer& buffer, const Stamp& stamp) {
  const std::lock_guard lock(mutex_);
  clear(buffer.memory.data(), buffer.memory.size());
  count_out(buffer);
  buffer.freed = stamp;
  buffer.shadow = {};
}

void Arena::forget(const Checker& owner) {
  const std::lock_guard lock(mutex_);
  for (auto place = places_.begin(); place != places_.end();) {
    place = place->second.buffer.owner == &owner ? erase(place) : std::next(place);
  }
  if (places_.empty()) next_unit_ = 0;
}

}  // namespace driftlock::emulator

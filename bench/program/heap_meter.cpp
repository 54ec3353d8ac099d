#include "bench/program/heap_meter.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <unordered_map>
#include <utility>

namespace driftlock::bench {
namespace {

struct Meter {
  std::mutex mutex;
  std::unordered_map<void*, std::size_t> blocks;
  std::size_t bytes = 0, peak_bytes = 0;
};

std::atomic<Meter*> running_meter;

/// No bytes mean that the block is freed.
void note(void* block, std::size_t bytes) {
  Meter* const meter = running_meter.load(std::memory_order_acquire);
  thread_local bool is_own_table = false;
  if (meter == nullptr || std::exchange(is_own_table, true)) return;
  const std::lock_guard lock(meter->mutex);
  meter->bytes += bytes - std::exchange(meter->blocks[block], bytes);
  meter->peak_bytes = std::max(meter->peak_bytes, meter->bytes);
  if (bytes == 0) meter->blocks.erase(block);
  is_own_table = false;
}

void* try_allocate(std::size_t bytes, std::size_t alignment = alignof(std::max_align_t)) {
  void* block = nullptr;
  if (posix_memalign(&block, std::max(alignment, sizeof block), bytes) != 0) return nullptr;
  note(block, bytes);
  return block;
}

void* required(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

void release(void* block) {
  note(block, 0);
  std::free(block);
}

}  // namespace

std::size_t peak_heap_bytes(const std::function<void()>& work) {
  static Meter meter;  // Another thread may still be on its way in when the work ends.
  meter.blocks.clear();
  meter.bytes = meter.peak_bytes = 0;
  running_meter = &meter;
  try {
    work();
  } catch (...) {
    running_meter = nullptr;
    throw;
  }
  running_meter = nullptr;
  return meter.peak_bytes;
}

}  // namespace driftlock::bench

using namespace driftlock::bench;

extern "C" __attribute__((visibility("default"))) void driftlock_on_mapping(void* block,
                                                                            std::size_t bytes) {
  note(block, bytes);
}

// The library's forms for arrays call these.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t bytes) { return required(try_allocate(bytes)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return try_allocate(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return required(try_allocate(bytes, static_cast<std::size_t>(alignment)));
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { release(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  release(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

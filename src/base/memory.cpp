#include <driftlock/base/memory.hpp>

#include <sys/mman.h>

/// A program that measures memory defines this, to hear of the blocks that bypass `operator new`.
/// No bytes mean that the block is freed.
extern "C" __attribute__((weak, visibility("default"))) void driftlock_on_mapping(
    void* block, std::size_t bytes);

namespace driftlock {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
constexpr std::align_val_t kAlignment{64};

}  // namespace

void* allocate_host_bytes(std::size_t bytes) {
  if (bytes < kHugePageBytes) return ::operator new(bytes, kAlignment);
  // Mapped directly, so that the pages go back to the system as soon as the block is freed.
  const std::size_t length = round_up(bytes, kHugePageBytes);
  void* block = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  madvise(block, length, MADV_HUGEPAGE);
  if (driftlock_on_mapping != nullptr) driftlock_on_mapping(block, bytes);
  return block;
}

void free_host_bytes(void* block, std::size_t bytes) noexcept {
  if (bytes < kHugePageBytes) {
    ::operator delete(block, kAlignment);
  } else {
    if (driftlock_on_mapping != nullptr) driftlock_on_mapping(block, 0);
    munmap(block, round_up(bytes, kHugePageBytes));
  }
}

}  // namespace driftlock

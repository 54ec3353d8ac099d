// Notes the size of each block on a checked program's heap, so that a copy can be held to it. These
// functions take the place of the C library's in the whole process, and so miss no `free`.

#include "src/checker/compat/heap_watch.hpp"

#include <pthread.h>

#include <cerrno>
#include <map>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): glibc's own names.
extern "C" void* __libc_malloc(std::size_t bytes);
extern "C" void* __libc_calloc(std::size_t count, std::size_t bytes);
extern "C" void* __libc_realloc(void* block, std::size_t bytes);
extern "C" void* __libc_memalign(std::size_t alignment, std::size_t bytes);
extern "C" void __libc_free(void* block);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace {

/// A type of its own keeps the linker from taking the program's instrumented copy of std::map.
struct Start {
  const std::byte* address;
  bool operator<(const Start& other) const { return address < other.address; }
};

template <class T>
struct Unwatched {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name.
  Unwatched() = default;
  template <class Other>
  explicit Unwatched(const Unwatched<Other>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(__libc_malloc(count * sizeof(T))); }
  void deallocate(T* block, std::size_t /*count*/) { __libc_free(block); }
  bool operator==(const Unwatched&) const = default;
};

using Blocks =
    std::map<Start, std::size_t, std::less<Start>, Unwatched<std::pair<const Start, std::size_t>>>;

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void lock() { pthread_mutex_lock(&mutex); }
void unlock() { pthread_mutex_unlock(&mutex); }

[[gnu::constructor]] void survive_forks() { pthread_atfork(lock, unlock, unlock); }

/// Memory is taken before any constructor has run and after every destructor.
Blocks& blocks() {
  static Blocks* const all = new (__libc_malloc(sizeof(Blocks))) Blocks;
  return *all;
}

void* noted(void* block, std::size_t bytes) {
  if (block == nullptr) return block;
  lock();
  blocks()[{static_cast<std::byte*>(block)}] = bytes;
  unlock();
  return block;
}

void forget(void* block) {
  if (block == nullptr) return;
  lock();
  blocks().erase({static_cast<std::byte*>(block)});
  unlock();
}

}  // namespace

// They are weak, since a program may bring an allocator of its own.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

[[gnu::weak]] void* malloc(std::size_t bytes) noexcept {
  return noted(__libc_malloc(bytes), bytes);
}

[[gnu::weak]] void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return noted(__libc_calloc(count, bytes), count * bytes);
}

[[gnu::weak]] void* realloc(void* block, std::size_t bytes) noexcept {
  forget(block);
  return noted(__libc_realloc(block, bytes), bytes);
}

[[gnu::weak]] void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return noted(__libc_memalign(alignment, bytes), bytes);
}

[[gnu::weak]] int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  if (alignment < sizeof(void*) || (alignment & (alignment - 1)) != 0) return EINVAL;
  void* const taken = aligned_alloc(alignment, bytes);
  if (taken == nullptr) return ENOMEM;
  *block = taken;
  return 0;
}

[[gnu::weak]] void free(void* block) noexcept {
  forget(block);
  __libc_free(block);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

std::span<const std::byte> driftlock_heap_block_around(const void* address) {
  const Start wanted{static_cast<const std::byte*>(address)};
  std::span<const std::byte> block;
  lock();
  if (auto next = blocks().upper_bound(wanted); next != blocks().begin()) {
    const auto& [start, bytes] = *--next;
    if (wanted.address < start.address + bytes) block = {start.address, bytes};
  }
  unlock();
  return block;
}

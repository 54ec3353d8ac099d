#include "src/checker/emulator/fibers.hpp"

#include <sys/mman.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <cstring>
#include <mutex>

namespace driftlock::emulator {
namespace {

/// A GPU thread may have 512 KB of local memory. Only the pages that it touches take any.
constexpr std::size_t kStackBytes = std::size_t{640} << 10;
constexpr std::size_t kGuardBytes = std::size_t{64} << 10;
/// Each guard costs two of the 65,000 mappings that Linux allows a process.
constexpr std::size_t kGuardedStacks = 8192;

struct KeepStack {
  void deallocate(boost::context::stack_context& /*stack*/) noexcept {}
};

/// Mapping stacks anew would take most of the time of a small frame, so those of finished devices
/// are kept, up to this many.
constexpr std::size_t kKeptStacks = 2048;
/// So that what an unset local variable holds does not depend on earlier devices, if it is no
/// deeper.
constexpr std::size_t kClearedBytes = std::size_t{12} << 10;

struct SpareStacks {
  std::mutex mutex;
  std::vector<std::byte*> guarded;
};

SpareStacks& spare_stacks() {
  static SpareStacks& spare = *new SpareStacks;  // Devices may end while the program exits.
  return spare;
}

std::byte* take_stack(bool guarded) {
  {
    SpareStacks& spare = spare_stacks();
    const std::lock_guard lock(spare.mutex);
    if (!spare.guarded.empty()) {
      std::byte* const stack = spare.guarded.back();
      spare.guarded.pop_back();
      std::memset(stack + kStackBytes - kClearedBytes, 0, kClearedBytes);
      return stack;
    }
  }
  void* const pages = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, kStackBytes, MADV_NOHUGEPAGE);
  if (guarded) mprotect(pages, kGuardBytes, PROT_NONE);
  return static_cast<std::byte*>(pages);
}

void give_back_stack(std::byte* stack, bool guarded) {
#ifdef __SANITIZE_ADDRESS__
  __asan_unpoison_memory_region(stack, kStackBytes);  // Its frames were never unwound.
#endif
  SpareStacks& spare = spare_stacks();
  const std::lock_guard lock(spare.mutex);
  if (guarded && spare.guarded.size() < kKeptStacks) {
    spare.guarded.push_back(stack);
  } else {
    munmap(stack, kStackBytes);
  }
}

}  // namespace

Fiber::Fiber(std::size_t number, const Body& body)
    : guarded_(number < kGuardedStacks), stack_(take_stack(guarded_), kStackBytes) {
  // Stacks that all began at the same offset in a page would fight over the same cache sets.
  boost::context::stack_context stack;
  stack.size = kStackBytes - number % 16 * 256;
  stack.sp = stack_.data() + stack.size;
  new (&other_side) boost::context::fiber(std::allocator_arg,
                                          boost::context::preallocated(stack.sp, stack.size, stack),
                                          KeepStack{}, [this, &body](boost::context::fiber&& host) {
                                            other_side = std::move(host);
                                            body(*this);
                                            return std::move(other_side);
                                          });
}

Fiber::~Fiber() { give_back_stack(stack_.data(), guarded_); }

Fiber* FiberPool::take() {
  if (idle_.empty()) return all_.emplace_back(std::make_unique<Fiber>(all_.size(), body_)).get();
  Fiber* const fiber = idle_.back();
  idle_.pop_back();
  return fiber;
}

void FiberPool::abandon() {
  idle_.clear();
  all_.clear();
}

}  // namespace driftlock::emulator

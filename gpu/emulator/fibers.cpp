#include <driftlock/gpu/emulator/fibers.hpp>

#include <sys/mman.h>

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

}  // namespace

Fiber::Fiber(std::size_t number, const Body& body) {
  void* const pages = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, kStackBytes, MADV_NOHUGEPAGE);
  if (number < kGuardedStacks) mprotect(pages, kGuardBytes, PROT_NONE);
  stack_ = {static_cast<std::byte*>(pages), kStackBytes};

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

Fiber::~Fiber() { munmap(stack_.data(), stack_.size()); }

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

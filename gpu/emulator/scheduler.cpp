#include <driftlock/gpu/emulator/scheduler.hpp>

#include <driftlock/gpu/emulator/shared_memory.hpp>

#include <boost/context/protected_fixedsize_stack.hpp>

#include <algorithm>
#include <numeric>

namespace driftlock::emulator {

__thread Builtins builtins;

namespace {

__thread Scheduler* running __attribute__((tls_model("initial-exec")));

constexpr std::size_t kStackBytes = std::size_t{256} << 10;

/// Stacks that all began at the same offset in a page would fight over the same cache sets.
class StaggeredStack {
 public:
  explicit StaggeredStack(std::size_t index) : shift_(index % 16 * 256) {}

  boost::context::stack_context allocate() {
    boost::context::stack_context stack = pages_.allocate();
    stack.sp = static_cast<char*>(stack.sp) - shift_;
    stack.size -= shift_;
    return stack;
  }
  void deallocate(boost::context::stack_context stack) noexcept {
    stack.sp = static_cast<char*>(stack.sp) + shift_;
    stack.size += shift_;
    pages_.deallocate(stack);
  }

 private:
  boost::context::protected_fixedsize_stack pages_{kStackBytes};
  std::size_t shift_;
};

uint3 index_in(dim3 size, std::uint64_t rank) {
  return {static_cast<unsigned>(rank % size.x), static_cast<unsigned>(rank / size.x % size.y),
          static_cast<unsigned>(rank / size.x / size.y)};
}

}  // namespace

Scheduler::Scheduler(const Schedule& schedule)
    : schedule_(schedule), random_state_(schedule.seed) {}

std::uint64_t Scheduler::random_below(std::uint64_t limit) {
  // SplitMix64.
  std::uint64_t bits = random_state_ += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(bits ^ bits >> 31) * limit >> 64);
}

void Scheduler::run(const Launch& launch) {
  launch_ = &launch;
  running = this;
  builtins.block_size = {launch.block.x, launch.block.y, launch.block.z};
  builtins.grid_size = {launch.grid.x, launch.grid.y, launch.grid.z};
  builtins.warp_size = static_cast<int>(schedule_.warp_size);

  // The module may have thread-local variables of the host's among its shared ones.
  shared_memory_ = shared_memory_of(launch.code);
  const std::vector<std::byte> hosts(shared_memory_.begin(), shared_memory_.end());
  run_blocks();
  std::copy(hosts.begin(), hosts.end(), shared_memory_.begin());

  if (fault_.empty()) return;
  idle_.clear();
  fibers_.clear();  // Unwinds the threads that are stuck.
  throw Fault(std::exchange(fault_, {}));
}

void Scheduler::run_blocks() {
  // Stepping through the blocks by a stride that is coprime to their number visits each once.
  const std::uint64_t blocks = volume(launch_->grid);
  std::uint64_t next = random_below(blocks);
  std::uint64_t stride = 1 + random_below(blocks);
  while (std::gcd(stride, blocks) != 1) ++stride;

  std::uint64_t unstarted = blocks;
  std::vector<Block> slots(std::min<std::uint64_t>(schedule_.resident_blocks, blocks),
                           Block(launch_->block, schedule_.warp_size));
  std::vector<Block*> resident;
  resident.reserve(slots.size());
  for (Block& slot : slots) resident.push_back(&slot);
  block_ = nullptr;

  while (!resident.empty() && fault_.empty()) {
    const auto chosen =
        resident.begin() + static_cast<std::ptrdiff_t>(random_below(resident.size()));
    Block& block = **chosen;
    const bool fresh = block.finished();
    if (fresh && unstarted == 0) {
      resident.erase(chosen);
      continue;
    }
    if (fresh) {
      block.start(index_in(launch_->grid, next));
      next = (next + stride) % blocks;
      --unstarted;
    }
    enter(block, fresh);
    run_turn();
  }
}

void Scheduler::enter(Block& block, bool fresh) {
  if (block_ != &block && block_ != nullptr && !block_->finished()) {
    block_->saved_shared_memory.assign(shared_memory_.begin(), shared_memory_.end());
  }
  if (fresh) {
    std::fill(shared_memory_.begin(), shared_memory_.end(), static_cast<std::byte>(poison()));
  } else if (block_ != &block) {
    std::copy(block.saved_shared_memory.begin(), block.saved_shared_memory.end(),
              shared_memory_.begin());
  }
  block_ = &block;
  builtins.block_index = block.index();
}

void Scheduler::run_turn() {
  steps_left_ = 1 + random_below(4 * volume(launch_->block));
  while (fault_.empty() && pick_thread() != nullptr) {
    if (thread_->fiber == nullptr) thread_->fiber = idle_fiber();
    Fiber& fiber = *thread_->fiber;
    fiber.context = std::move(fiber.context).resume();
  }
  if (fault_.empty() && block_->ready.empty() && !block_->finished()) {
    fault_ = "deadlock: " + block_->describe_waits();
  }
}

Thread* Scheduler::pick_thread() {
  std::vector<Thread*>& ready = block_->ready;
  if (steps_left_ == 0 || ready.empty()) return nullptr;
  --steps_left_;
  thread_ = std::exchange(ready[random_below(ready.size())], ready.back());
  ready.pop_back();
  builtins.thread_index = thread_->index;
  return thread_;
}

Fiber* Scheduler::idle_fiber() {
  if (!idle_.empty()) {
    Fiber* fiber = idle_.back();
    idle_.pop_back();
    return fiber;
  }
  Fiber* fiber = fibers_.emplace_back(std::make_unique<Fiber>()).get();
  fiber->context = {std::allocator_arg, StaggeredStack(fibers_.size()),
                    [this, fiber](boost::context::fiber&& host) -> boost::context::fiber {
                      host_ = std::move(host);
                      while (true) run_threads_on(*fiber);
                    }};
  return fiber;
}

/// A fiber goes straight on with the next thread if that has not started yet, so a kernel that
/// never waits switches no context.
void Scheduler::run_threads_on(Fiber& fiber) {
  do {
    thread_->fiber = &fiber;
    launch_->body();
    thread_->fiber = nullptr;
    block_->exit(*thread_);
    if (pick_thread() == nullptr) thread_ = nullptr;
  } while (thread_ != nullptr && thread_->fiber == nullptr);
  if (thread_ != nullptr) block_->ready.push_back(thread_);
  idle_.push_back(&fiber);
  suspend();
}

void Scheduler::suspend() { host_ = std::move(host_).resume(); }

void Scheduler::barrier() {
  block_->arrive_at_barrier(*thread_);
  suspend();
}

std::uint64_t Scheduler::collective(Collective kind, std::uint64_t mask, std::uint64_t value,
                                    unsigned source_lane) {
  Thread& thread = *thread_;
  const unsigned own_lane = thread.rank & (schedule_.warp_size - 1);
  if ((mask >> own_lane & 1) == 0) {
    fault_ = "lane " + std::to_string(own_lane) + " calls a warp collective whose mask omits it";
  } else {
    thread.kind = kind;
    thread.mask = mask;
    thread.value = value;
    thread.source_lane = source_lane;
    block_->arrive_at_collective(thread);
  }
  suspend();
  return thread.value;
}

void Scheduler::maybe_preempt() {
  if (random_below(8) != 0) return;
  block_->ready.push_back(thread_);
  suspend();
}

void block_barrier() { running->barrier(); }

std::uint64_t warp_collective(Collective kind, std::uint64_t mask, std::uint64_t value,
                              unsigned source_lane) {
  return running->collective(kind, mask, value, source_lane);
}

void preemption_point() { running->maybe_preempt(); }

}  // namespace driftlock::emulator

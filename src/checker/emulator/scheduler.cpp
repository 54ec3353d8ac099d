#include "src/checker/emulator/scheduler.hpp"

#include "src/base/interruption.hpp"
#include "src/checker/races/thread_hazards.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::emulator {

__thread Running running;

// What kernels know as threadIdx, blockIdx, blockDim, gridDim and warpSize.
__thread Extent thread_index __asm__("driftlock_thread_index") DRIFTLOCK_EMULATOR_STATE;
__thread Extent block_index __asm__("driftlock_block_index") DRIFTLOCK_EMULATOR_STATE;
__thread Extent block_size __asm__("driftlock_block_size") DRIFTLOCK_EMULATOR_STATE;
__thread Extent grid_size __asm__("driftlock_grid_size") DRIFTLOCK_EMULATOR_STATE;
__thread int warp_size __asm__("driftlock_warp_size") DRIFTLOCK_EMULATOR_STATE;

namespace {

/// In steps, which are basic blocks of a checked build.
constexpr std::int64_t kTimeSlice = 50000;
constexpr std::int64_t kStepsPerSwitch = 16;

}  // namespace

bool is_builtin_variable(const void* address) {
  const auto is_in = [address](const auto& variable) {
    return lies_in(address, std::as_bytes(std::span(&variable, 1)));
  };
  return is_in(thread_index) || is_in(block_index) || is_in(block_size) || is_in(grid_size) ||
         is_in(warp_size);
}

Scheduler::Scheduler(const Schedule& schedule, Checks checks, Checker& checker, Memory& memory)
    : schedule_(schedule),
      checked_(checks != Checks::kNone),
      is_program_(checks == Checks::kProgram),
      checker_(checker),
      findings_(checker.findings),
      memory_(memory),
      random_(schedule.seed),
      fibers_([this](Fiber& fiber) {
        while (true) run_threads_on(fiber);
      }),
      progress_(schedule.max_steps) {
  if (checked_ && schedule.counted) tally_.emplace(schedule.warp_size);
}

std::vector<KernelCounts> Scheduler::counts() const {
  return tally_ ? tally_->by_name(findings_.sites()) : std::vector<KernelCounts>{};
}

std::string Scheduler::run(const Launch& launch, Site site) {
  launch_ = &launch;
  launch_site_ = site;
  image_ = Image::containing(reinterpret_cast<const void*>(launch.closure.run));
  SharedMemory shared_memory(*image_, launch.dynamic_shared, checked_, poison_of(schedule_));
  shared_memory_ = &shared_memory;
  progress_ = Progress(schedule_.max_steps);
  if (tally_) {
    random_ =
        Random(schedule_.seed);  // So that no kernel's counts depend on the kernels before it.
    tally_->begin_launch(Sites::function_at(
        launch.kernel != nullptr ? launch.kernel
                                 : reinterpret_cast<const void*>(launch.closure.run)));
  }
  block_size = launch.block;
  grid_size = launch.grid;
  warp_size = static_cast<int>(schedule_.warp_size);
  {
    const OutsideKernel restores_the_host;
    running.scheduler = this;
    running.is_traced = running.is_counted = tally_.has_value();
    run_blocks();
  }
  findings_.settle();
  if (findings_.has_fatal()) fibers_.abandon();
  if (shared_memory.bytes_used() > launch.most_shared_bytes) {
    refuse_launch(fmt::format("a block uses {} bytes of shared memory, and may have {}",
                              shared_memory.bytes_used(), launch.most_shared_bytes));
  }
  return printout_.take();
}

void Scheduler::run_blocks() {
  const BlockRules rules{launch_->block,
                         schedule_.warp_size,
                         checked_,
                         is_program_ && !schedule_.is_amd,
                         poison_of(schedule_) * 0x0101010101010101U,
                         checker_.ordering,
                         findings_};
  run_resident_blocks(
      launch_->grid, launch_->block, schedule_, random_, progress_, findings_,
      [&] { return Block(rules); },
      [&](Block& block, std::optional<std::uint64_t> fresh_rank) {
        block_ = &block;
        if (fresh_rank) block.start(*fresh_rank, index_in(launch_->grid, *fresh_rank));
        if (fresh_rank && tally_) block.record.start(volume(launch_->block));
        shared_memory_->enter(block.shared, fresh_rank.has_value());
        block_index = block.index();
        return run_turn();
      });
}

/// Returns false if the block spent its turn waiting for a change.
bool Scheduler::run_turn() {
  if (is_stopping()) refuse_launch(Interrupted().what());
  const std::uint64_t changes = progress_.changes();
  picks_left_ = 1 + random_.below(4 * volume(launch_->block));
  idle_accesses_ = 0;
  while (!findings_.has_fatal() && pick_thread() != nullptr) {
    if (thread_->fiber == nullptr) thread_->fiber = fibers_.take();
    Fiber& fiber = *thread_->fiber;
    running.stack = reinterpret_cast<std::uintptr_t>(fiber.stack().data());
    running.stack_bytes = fiber.stack().size();
    fiber.resume();
    if (tally_ && block_->barriers_passed() > block_->record.barriers_counted)
      tally_->settle(block_->record, block_->barriers_passed());
  }
  if (findings_.has_fatal()) return true;
  block_->release_active_lanes();
  if (block_->finished()) {
    shared_memory_->vacate();
    if (tally_) tally_->settle(block_->record, block_->barriers_passed());
  } else if (block_->ready.empty()) {
    block_->report_deadlock();
  }
  return idle_accesses_ == 0 || progress_.changes() != changes;
}

Thread* Scheduler::pick_thread() {
  std::vector<Thread*>& ready = block_->ready;
  // A block that only waits gives way early.
  if (picks_left_ == 0 || ready.empty() || idle_accesses_ > 8 + 2 * ready.size()) return nullptr;
  --picks_left_;
  thread_ = std::exchange(ready[random_.below(ready.size())], ready.back());
  ready.pop_back();
  thread_index = thread_->index;
  running.steps_left = kTimeSlice;
  running.is_traced = running.is_counted;
  checker_.ordering.enter_thread(block_->id_of(*thread_), thread_->knowledge, block_->knowledge);
  return thread_;
}

/// A fiber goes straight on with the next thread if that has not started yet, so a kernel that
/// never waits switches no context.
void Scheduler::run_threads_on(Fiber& fiber) {
  fiber.base_frame = DRIFTLOCK_THIS_FRAME;
  do {
    thread_->fiber = &fiber;
    launch_->closure.run(launch_->closure.arguments);
    thread_->fiber = nullptr;
    progress_.note_exit();
    block_->exit(*thread_);
    if (pick_thread() == nullptr) thread_ = nullptr;
  } while (thread_ != nullptr && thread_->fiber == nullptr);
  if (thread_ != nullptr) block_->ready.push_back(thread_);
  fibers_.give_back(fiber);
  fiber.suspend();
}

void Scheduler::suspend() {
  progress_.note_steps(kTimeSlice - running.steps_left + kStepsPerSwitch);
  if (progress_.out_of_steps() || (checked_ && progress_.only_polls())) check_progress();
  thread_->fiber->suspend();
}

void Scheduler::check_progress() {
  if (progress_.out_of_steps()) {
    report_endless_loop(findings_, party_at("loop", thread_->site), schedule_.max_steps);
    halt();
  }
  if (thread_->poll.repeats == 0) return;
  report_endless_polling(findings_, party_at("poll", thread_->poll.site));
  halt();
}

void Scheduler::halt() {
  while (true) thread_->fiber->suspend();
}

void Scheduler::refuse_launch(const std::string& reason) {
  findings_.report_fatal(HazardKind::kInvalidLaunch, {Party{"launch", {.site = launch_site_}}},
                         reason);
}

void Scheduler::require_at_most_threads(unsigned threads) {
  if (volume(launch_->block) <= threads) return;
  refuse_launch(launch_bounds_text(volume(launch_->block), threads));
  halt();
}

unsigned Scheduler::barrier(const StackFrame* frame, bool predicate) {
  Thread& thread = *thread_;
  if (checked_) thread.site = site_of(frame);
  thread.value = predicate ? 1 : 0;
  block_->arrive_at_barrier(thread);
  suspend();
  return thread.value;
}

std::uint64_t Scheduler::collective(const StackFrame* frame, const WarpCall& call,
                                    std::uint64_t value) {
  Thread& thread = *thread_;
  if (checked_ || call.lanes == Lanes::kActive) {
    thread.site = checked_ ? site_of(frame) : findings_.sites().of_frame(frame, frame);
  }
  const unsigned lane = thread.rank & (schedule_.warp_size - 1);
  if (call.lanes != Lanes::kActive && (call.mask >> lane & 1) == 0) {
    report_omitted_lane(findings_, party_at("warp collective", thread.site), lane,
                        schedule_.warp_size, call.mask);
    halt();
  }
  thread.call = call;
  thread.value = value;
  block_->arrive_at_collective(thread);
  suspend();
  return thread.value;
}

void Scheduler::give_way() {
  block_->ready.push_back(thread_);
  suspend();
}

void Scheduler::end_time_slice(const StackFrame* frame) {
  thread_->site = site_of(frame);
  progress_.note_work();
  // The turn ends too, so that a loop on ordinary memory lets other blocks run.
  picks_left_ = 0;
  give_way();
}

void Scheduler::print(const char* text) {
  const OutsideKernel outside;
  printout_.add(block_->id_of(*thread_), block_->barriers_passed(), text);
}

}  // namespace driftlock::emulator

#include <driftlock/gpu/emulator/device.hpp>

#include <driftlock/gpu/emulator/scheduler.hpp>

#include <string>

namespace driftlock::emulator {
namespace {

constexpr std::align_val_t kAlignment{256};

std::string text_of(dim3 size) {
  return std::to_string(size.x) + " x " + std::to_string(size.y) + " x " + std::to_string(size.z);
}

/// The limits that CUDA devices share.
void check_limits(const Launch& launch) {
  const dim3 block = launch.block;
  if (volume(block) == 0 || volume(block) > kMaxThreadsPerBlock || block.z > 64) {
    throw Fault("invalid launch: a block of " + text_of(block) + " threads");
  }
  const dim3 grid = launch.grid;
  if (volume(grid) == 0 || grid.x > 0x7FFFFFFF || grid.y > 0xFFFF || grid.z > 0xFFFF) {
    throw Fault("invalid launch: a grid of " + text_of(grid) + " blocks");
  }
}

}  // namespace

Device::Device(const Schedule& schedule) {
  if ((schedule.warp_size != 32 && schedule.warp_size != 64) || schedule.resident_blocks == 0) {
    throw std::invalid_argument("a schedule needs warps of 32 or 64 and a resident block");
  }
  scheduler_ = std::make_unique<Scheduler>(schedule);
}

Device::~Device() = default;

void* Device::allocate(std::size_t bytes) const {
  return std::memset(::operator new(bytes, kAlignment), scheduler_->poison(), bytes);
}

void Device::release(void* block) { ::operator delete(block, kAlignment); }

void Device::run(const Launch& launch) {
  check_limits(launch);
  scheduler_->run(launch);
}

void Stream::wait_for(std::uint64_t mark) {
  while (done_ < mark) {
    const std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    ++done_;
    work();
  }
}

}  // namespace driftlock::emulator

#include <driftlock/gpu/runtime/driver.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/memory.hpp>
#include <driftlock/gpu/emulator/device.hpp>

#include <fmt/core.h>

namespace driftlock::gpu {

struct Driver::State {
  explicit State(const emulator::Schedule& chosen) : schedule(chosen), device(chosen) {}

  emulator::Schedule schedule;
  emulator::Device device;
  emulator::Stream stream{device};
  std::array<std::uint64_t, kMarks> marks{};
  std::vector<HostArray<std::byte>> pinned;

  void wait_for(std::uint64_t mark) {
    try {
      stream.wait_for(mark);
    } catch (const emulator::Fault& fault) {
      throw DeviceFault(fault.what());
    }
  }
};

Driver::Driver(const ProcessingSettings& processing)
    : state_(std::make_unique<State>(
          emulator::Schedule{processing.schedule_seed, static_cast<unsigned>(processing.warp_size),
                             static_cast<unsigned>(processing.resident_blocks)})) {}

Driver::~Driver() = default;

std::string Driver::device_name() const {
  return fmt::format("emulator, warps of {}, schedule {}", state_->schedule.warp_size,
                     state_->schedule.seed);
}

void* Driver::native_stream() const { return &state_->stream; }

void Driver::activate() const {}

void* Driver::allocate(std::size_t bytes, const char* /*name*/) {
  return state_->device.allocate(bytes);
}

void Driver::release(void* block) noexcept {
  // The queue owns the block until its turn, so it is freed also if the queue is never run.
  state_->stream.enqueue([owner = std::shared_ptr<void>(block, emulator::Device::release)] {});
}

void* Driver::allocate_pinned(std::size_t bytes) {
  return state_->pinned.emplace_back(bytes).data();
}

void Driver::fill(void* device, int byte, std::size_t bytes) {
  state_->stream.enqueue([=] { std::memset(device, byte, bytes); });
}

void Driver::copy_to_device(void* device, const void* pinned, std::size_t bytes) {
  state_->stream.enqueue([=] { std::memcpy(device, pinned, bytes); });
}

void Driver::copy_to_host(void* pinned, const void* device, std::size_t bytes) {
  state_->stream.enqueue([=] { std::memcpy(pinned, device, bytes); });
}

void Driver::set_mark(int mark) { state_->marks.at(mark) = state_->stream.mark(); }

void Driver::wait_for_mark(int mark) { state_->wait_for(state_->marks.at(mark)); }

void Driver::synchronize() { state_->wait_for(state_->stream.mark()); }

void Driver::check_launch() {}  // The emulator judges a launch when its turn comes.

}  // namespace driftlock::gpu

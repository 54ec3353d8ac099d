#pragma once

// An emulated GPU. It runs CUDA source with a fiber for each GPU thread, in an order that a seed
// chooses, and knows nothing about what the kernels compute.

#include <driftlock/gpu/emulator/builtins.hpp>

#include <deque>
#include <functional>
#include <memory>
#include <stdexcept>

namespace driftlock::emulator {

/// A launch that a GPU would refuse, or one that can never finish.
class DRIFTLOCK_EMULATOR_API Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Schedule {
  std::uint64_t seed = 1;
  unsigned warp_size = 32;  ///< 32 or 64.
  unsigned resident_blocks = 4;
};

struct Launch {
  dim3 grid, block;
  /// Any address in the kernel's module, which locates its `__shared__` variables.
  const void* code;
  /// Runs the kernel for the current thread.
  std::function<void()> body;
};

class Scheduler;

class DRIFTLOCK_EMULATOR_API Device {
 public:
  explicit Device(const Schedule& schedule);
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  /// Fresh memory is filled with a pattern that depends on the seed, never with zeros.
  [[nodiscard]] void* allocate(std::size_t bytes) const;
  static void release(void* block);

  /// Runs a launch to its end. Throws Fault.
  void run(const Launch& launch);

 private:
  std::unique_ptr<Scheduler> scheduler_;
};

/// An in-order queue. Work is put off until something waits for it, so a missing wait shows.
class DRIFTLOCK_EMULATOR_API Stream {
 public:
  explicit Stream(Device& device) : device_(device) {}

  void enqueue(std::function<void()> work) { queue_.push_back(std::move(work)); }

  /// Copies the arguments, as a launch on a GPU does.
  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block,
              std::type_identity_t<Parameters>... arguments) {
    Launch call{grid, block, reinterpret_cast<const void*>(kernel), [=] { kernel(arguments...); }};
    enqueue([this, call = std::move(call)] { device_.run(call); });
  }

  /// Stands for the work enqueued so far, like a recorded event.
  [[nodiscard]] std::uint64_t mark() const { return done_ + queue_.size(); }
  void wait_for(std::uint64_t mark);
  void synchronize() { wait_for(mark()); }

 private:
  Device& device_;
  std::deque<std::function<void()>> queue_;
  std::uint64_t done_ = 0;
};

}  // namespace driftlock::emulator

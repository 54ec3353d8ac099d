#pragma once

#include <boost/context/fiber.hpp>

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace driftlock::emulator {

/// A stack on which GPU threads run, one after another. It is never unwound: a kernel's compiler
/// assumes that its instrumentation does not throw.
class Fiber {
 public:
  using Body = std::function<void(Fiber&)>;

  /// `number` counts the fibers so far. `body` must not return.
  Fiber(std::size_t number, const Body& body);
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  [[nodiscard]] std::span<std::byte> stack() const { return stack_; }

  // Each holds the side that is not running.
  void resume() { other_side = std::move(other_side).resume(); }
  void suspend() { other_side = std::move(other_side).resume(); }

  /// The frame that calls the kernel.
  const void* base_frame = nullptr;

 private:
  bool guarded_;
  std::span<std::byte> stack_;
  union {
    boost::context::fiber other_side;  // NOLINT(readability-identifier-naming)
  };
};

class FiberPool {
 public:
  explicit FiberPool(Fiber::Body body) : body_(std::move(body)) {}

  Fiber* take();
  void give_back(Fiber& fiber) { idle_.push_back(&fiber); }
  /// Forgets all fibers, and the threads that are stuck on them.
  void abandon();

 private:
  Fiber::Body body_;
  std::vector<std::unique_ptr<Fiber>> all_;
  std::vector<Fiber*> idle_;
};

}  // namespace driftlock::emulator

#pragma once

#include "gpu/runtime/monitor.hpp"
#include "src/base/hazard_json.hpp"

namespace driftlock::test {

/// While it exists, this thread's CUDA calls run on the virtual device under one seed.
class Session {
 public:
  explicit Session(std::uint64_t seed, bool counts = false)
      : monitor_({.resident_blocks = static_cast<int>(2 + seed % 5),
                  .schedule_seed = seed,
                  .count_kernels = counts}),
        previous_(monitor_.enter()) {}
  ~Session() { gpu::Monitor::leave(previous_); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const gpu::Monitor* operator->() const { return &monitor_; }
  [[nodiscard]] std::string hazards_text() const {
    return monitor_.hazards().empty() ? "" : nlohmann::json(monitor_.hazards()).dump(2);
  }

 private:
  gpu::Monitor monitor_;
  std::shared_ptr<void> previous_;
};

}  // namespace driftlock::test

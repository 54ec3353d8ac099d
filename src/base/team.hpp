#pragma once

// The CPU's parallel loops. TBB shares out the work, but starts no thread: its own would be missing
// in a forked child, which it cannot cope with, and it aborts if the system refuses one.

#include "src/base/interruption.hpp"

#include <cstdint>
#include <optional>

namespace driftlock {

/// The threads that the loops within `run` may use. They start at the first run, and end with the
/// team. A team goes on working in a child that was forked between two runs.
class Team {
 public:
  /// With 0, a thread for each core. There are at most 8 for each core, and no more than fit
  /// comfortably under a limit on the address space or on processes.
  explicit Team(int threads);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  [[nodiscard]] int size() const { return size_; }

  /// Runs `work` on the calling thread.
  void run(const std::function<void()>& work);

  /// The same for work that has a result.
  template <class Work>
  auto result_of(const Work& work) {
    std::optional<decltype(work())> result;
    run([&] { result.emplace(work()); });
    return *std::move(result);
  }

 private:
  class Helpers;

  int size_;
  std::atomic<bool> is_busy_ = false;
  std::unique_ptr<Helpers> helpers_;
};

/// Calls `body(first, last)` for ranges that cover the indices below `count`, on any thread. It
/// returns only if all calls did.
void for_each_range(std::uint32_t count,
                    const std::function<void(std::uint32_t first, std::uint32_t last)>& body);

/// Calls `body(i)` for each i below `count`, in any order and on any thread.
template <class Body>
void for_each_index(std::uint32_t count, const Body& body) {
  for_each_range(count, [&](std::uint32_t first, std::uint32_t last) {
    for (std::uint32_t i = first; i < last; ++i) {
      checkpoint();
      body(i);
    }
  });
}

}  // namespace driftlock

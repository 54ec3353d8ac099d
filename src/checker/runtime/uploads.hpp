#pragma once

#include "src/checker/emulator/memory.hpp"

#include <thread>

namespace driftlock::emulator {

/// Finds host threads that share a buffer for their kernels' input, with nothing to keep each
/// upload next to its launch. The stream orders all of that work, so it is no race between streams.
/// It shows when one thread's upload is overwritten by another's, from the same line, before the
/// first thread has launched the kernel that reads it.
class Uploads {
 public:
  struct Upload {
    std::thread::id thread;
    const void* to;
    std::size_t bytes;
    Site site;
    bool is_overtaken = false;
  };

  /// The calling thread queues an upload.
  void note(const Access& write, Sites& sites);
  /// The calling thread queues a launch.
  std::vector<Upload> take_overtaken();
  /// After that launch has run from time `start`.
  static void check(const Upload& upload, Time start, Memory& memory, Checker& checker);

 private:
  std::vector<Upload> unused_;  // The latest of those that no launch has followed.
};

}  // namespace driftlock::emulator

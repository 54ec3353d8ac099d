#pragma once

#include <driftlock/harness/runner.hpp>

#include <condition_variable>
#include <future>
#include <thread>

namespace driftlock::harness {

/// Takes the next frame while earlier ones are still in flight. Each frame in flight has a thread
/// and a back end of its own, and so on a GPU a stream of its own: one frame's transfers, and its
/// waits for counts, overlap another's kernels.
class FrameQueue {
 public:
  /// The hooks of `options` run on the frames' own threads.
  FrameQueue(BackendFactory make_backend, std::vector<Stage> stages, int in_flight = 2,
             RunOptions options = {});
  /// Finishes the frames that were submitted.
  ~FrameQueue();
  FrameQueue(const FrameQueue&) = delete;
  FrameQueue& operator=(const FrameQueue&) = delete;

  /// Returns once a back end has taken the frame. The result is on the host; the future throws what
  /// the stages throw. A frame that is still in a file is read here, by the calling thread.
  std::future<Frame> submit(Frame frame);

 private:
  using Job = std::packaged_task<Frame(Runner&)>;

  void work();

  BackendFactory make_backend_;
  std::vector<Stage> stages_;
  RunOptions options_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Job> offered_;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace driftlock::harness

#include <driftlock/harness/frame_queue.hpp>

namespace driftlock::harness {

FrameQueue::FrameQueue(BackendFactory make_backend, std::vector<Stage> stages, int in_flight,
                       RunOptions options)
    : make_backend_(std::move(make_backend)),
      stages_(std::move(stages)),
      options_(std::move(options)) {
  if (in_flight < 1) throw InputError("at least one frame must be allowed in flight");
  try {
    for (int i = 0; i < in_flight; ++i) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    if (threads_.empty()) throw;  // Fewer threads give the same results.
  }
}

FrameQueue::~FrameQueue() {
  const std::lock_guard lock(mutex_);
  is_closing_ = true;
  changed_.notify_all();
}

std::future<Frame> FrameQueue::submit(Frame frame) {
  Job job([this, input = detached(std::move(frame))](Runner& runner) mutable {
    for (const Stage stage : stages_) runner.assign(stage, "", make_backend_);
    Frame own = std::move(input);  // So that what stays on the device is released by this thread.
    resolve_settings(own);
    runner.run(stages_, own, options_);
    return runner.fetch(own, filled_slots(own));
  });
  std::future<Frame> result = job.get_future();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !offered_; });
  offered_ = std::move(job);
  changed_.notify_all();
  changed_.wait(lock, [this] { return !offered_; });
  return result;
}

void FrameQueue::work() {
  Runner runner;
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return offered_ || is_closing_; });
    if (!offered_) return;
    Job job = *std::exchange(offered_, std::nullopt);
    changed_.notify_all();
    lock.unlock();
    job(runner);
  }
}

}  // namespace driftlock::harness

#pragma once

// Jobs: work on a thread of its own, which can be told to stop, and which rests while the process
// forks, so that the child inherits no lock that is held. Python's calls are jobs. Outside a job,
// the functions that work calls do nothing.

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>

namespace driftlock {

/// Ends a job that was told to stop.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("the work was interrupted") {}
};

using StopFlag = std::atomic<bool>;

/// Starts `work`, and returns at once. `finish` gets what the work threw, if anything.
void start_job(std::shared_ptr<const StopFlag> stop, std::function<void()> work,
               std::function<void(std::exception_ptr)> finish);

/// Tells all jobs to stop, also those that start later, and waits for at most `patience`.
/// Returns whether they have ended.
bool stop_all_jobs(std::chrono::milliseconds patience);

/// Whether this thread's job has been told to stop.
bool is_stopping();

/// Throws Interrupted if the job is to stop, and rests while another thread forks. Long work calls
/// it often, and never with a lock that other jobs use, unless it holds a `ForkDelay`.
void checkpoint();

/// While one exists, this thread does not rest at checkpoints, so a fork waits.
class ForkDelay {
 public:
  ForkDelay();
  ~ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
};

/// A checkpoint that lasts, for a wait that may never end, such as for a pipe's next bytes.
class Rest {
 public:
  Rest();
  ~Rest();
  Rest(const Rest&) = delete;
  Rest& operator=(const Rest&) = delete;
};

/// The flag of this thread's job, or null.
const StopFlag* stop_flag();
/// Makes a helper thread stop with that job. The job holds a `ForkDelay` while it is helped.
void follow_stop_flag(const StopFlag* stop);

}  // namespace driftlock

#include "src/base/interruption.hpp"

#include <pthread.h>

#include <cfenv>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

namespace driftlock {
namespace {

struct ThreadState {
  const StopFlag* stop = nullptr;
  bool is_job = false;
  /// How many `ForkDelay`s and `Rest`s the thread is in.
  int depth = 0;
};
thread_local ThreadState own;

struct Jobs {
  std::mutex mutex;
  std::condition_variable changed;
  int unfinished = 0;
  /// Those that are neither resting nor waiting to start.
  int running = 0;
};

// Never destroyed, since a job may outlast `main`. A forked child has no jobs, and starts afresh.
Jobs* jobs = new Jobs;
std::atomic<int> waiting_forks = 0;
std::atomic<bool> all_must_stop = false;

template <class Change>
void change_jobs(Change change) {
  const std::lock_guard lock(jobs->mutex);
  change();
  jobs->changed.notify_all();
}

void begin_running() {
  std::unique_lock lock(jobs->mutex);
  jobs->changed.wait(lock, [] { return waiting_forks == 0; });
  ++jobs->running;
}

void end_running() {
  change_jobs([] { --jobs->running; });
}

/// A back end may fork within its job, or on a helper thread. It cannot wait for itself.
void before_fork() {
  if (own.stop != nullptr) return;
  std::unique_lock lock(jobs->mutex);
  ++waiting_forks;
  jobs->changed.wait(lock, [] { return jobs->running == 0; });
}

void after_fork_in_parent() {
  if (own.stop == nullptr) change_jobs([] { --waiting_forks; });
}

void after_fork_in_child() {
  std::construct_at(jobs);  // A program's own allocator may still be locked here.
  waiting_forks = 0;
  own = {};
}

[[maybe_unused]] const int fork_handlers =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

/// The work gets a second thread, because libraries take locks as a thread ends, and the job must
/// count as running until they are done.
std::exception_ptr run_to_thread_end(const StopFlag& stop, std::function<void()> work) {
  std::exception_ptr error;
  try {
    std::thread([&] {
      own = {.stop = &stop, .is_job = true};
      std::fesetenv(
          FE_DFL_ENV);  // Other libraries of the process may have turned on flush-to-zero.
      try {
        checkpoint();
        work();
      } catch (...) {
        error = std::current_exception();
      }
    }).join();
  } catch (...) {
    error = std::current_exception();
  }
  return error;
}

}  // namespace

void start_job(std::shared_ptr<const StopFlag> stop, std::function<void()> work,
               std::function<void(std::exception_ptr)> finish) {
  const std::lock_guard lock(jobs->mutex);
  std::thread([stop = std::move(stop), work = std::move(work),
               finish = std::move(finish)]() mutable {
    sigset_t signals;  // They are for the program's own threads, and would cut a read short here.
    sigfillset(&signals);
    for (const int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
      sigdelset(&signals, fault);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    begin_running();
    std::exchange(finish, {})(run_to_thread_end(*stop, std::exchange(work, {})));
    change_jobs([] {
      --jobs->running;
      --jobs->unfinished;
    });
  }).detach();
  ++jobs->unfinished;
}

bool stop_all_jobs(std::chrono::milliseconds patience) {
  all_must_stop = true;
  std::unique_lock lock(jobs->mutex);
  return jobs->changed.wait_for(lock, patience, [] { return jobs->unfinished == 0; });
}

bool is_stopping() { return own.stop != nullptr && (*own.stop || all_must_stop); }

void checkpoint() {
  if (waiting_forks > 0) const Rest rest;
  if (is_stopping()) throw Interrupted();
}

ForkDelay::ForkDelay() {
  checkpoint();
  ++own.depth;
}

ForkDelay::~ForkDelay() { --own.depth; }

Rest::Rest() {
  if (is_stopping()) throw Interrupted();
  if (own.depth++ == 0 && own.is_job) end_running();
}

Rest::~Rest() {
  if (--own.depth == 0 && own.is_job) begin_running();
}

const StopFlag* stop_flag() { return own.stop; }

void follow_stop_flag(const StopFlag* stop) { own.stop = stop; }

}  // namespace driftlock

#include "src/python/job.hpp"

#include <driftlock/base/files/output_file.hpp>

#include <sys/eventfd.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace driftlock::python {

struct Job::State {
  State() : descriptor(eventfd(0, EFD_CLOEXEC)) {
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  }
  ~State() { close(descriptor); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  int descriptor;
  StopFlag stop = false;
  Frame frame;
  std::exception_ptr error;
};

Job::Job(std::function<Frame()> work) : state_(std::make_shared<State>()) {
  start_job(
      {state_, &state_->stop}, [state = state_, work = std::move(work)] { state->frame = work(); },
      [state = state_](std::exception_ptr error) {
        state->error = std::move(error);
        eventfd_write(state->descriptor, 1);
      });
}

int Job::descriptor() const { return state_->descriptor; }

void Job::stop() { state_->stop = true; }

Frame Job::result() {
  if (state_->error) std::rethrow_exception(state_->error);
  return std::move(state_->frame);
}

void end_jobs() {
  if (stop_all_jobs(std::chrono::milliseconds(300))) return;
  // A job is far from a checkpoint, and the libraries' destructors would pull the ground from under
  // it. The handler that is registered last runs first.
  on_exit(
      [](int status, void* /*argument*/) {
        if (stop_all_jobs({})) return;
        io::remove_unfinished_files();
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
}

}  // namespace driftlock::python

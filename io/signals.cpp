#include <driftlock/io/signals.hpp>

#include <driftlock/io/output_file.hpp>

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace driftlock::io {
namespace {

/// A forked child inherits the handler, but must leave its parent's files alone.
std::atomic<pid_t> own_process;

void clean_up(int signal) {
  if (getpid() == own_process) remove_unfinished_files();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void clean_up_on_signals() {
  own_process = getpid();
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction now {};
    sigaction(signal, nullptr, &now);
    if (now.sa_handler == SIG_DFL) std::signal(signal, clean_up);
  }
}

}  // namespace driftlock::io

#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace driftlock::gpu {

/// Whether `action` ends in `abort`. It is tried in a copy of the process, for at most a minute.
template <class Action>
bool aborts(Action action) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    for (const int each : {SIGABRT, SIGALRM}) std::signal(each, SIG_DFL);
    alarm(60);
    action();
    _exit(0);
  }
  int status = 0;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

}  // namespace driftlock::gpu

#include "src/base/files/signals.hpp"

#include <driftlock/base/files/output_file.hpp>

#include <csignal>

namespace driftlock::io {
namespace {

void clean_up(int signal) {
  remove_unfinished_files();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void clean_up_on_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction now {};
    sigaction(signal, nullptr, &now);
    if (now.sa_handler == SIG_DFL) std::signal(signal, clean_up);
  }
}

}  // namespace driftlock::io

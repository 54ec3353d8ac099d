#include "src/checker/program/work_folder.hpp"
#include "src/base/child.hpp"

#include <driftlock/base/errors.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

namespace driftlock::checker {
namespace {

namespace fs = std::filesystem;

constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGTERM};

/// The one folder that a signal waits for. Any other goes just after the process.
std::atomic<const WorkFolder*> awaited;
std::array<struct sigaction, NSIG> earlier_actions;

/// Returns 0 if it cannot be started.
pid_t start_sweeper(const fs::path& folder, int input) {
  const char* const script = R"(read -r _; command -p rm -rf -- "$0" 2>/dev/null)";
  const std::array<const char*, 5> words{"sh", "-c", script, folder.c_str(), nullptr};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  // It must outlive a signal to the whole process group.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t process = 0;
  const int error = posix_spawn(&process, "/bin/sh", &files, &attributes,
                                const_cast<char* const*>(words.data()), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  return error == 0 ? process : 0;
}

}  // namespace

WorkFolder::WorkFolder() : owner_(getpid()) {
  std::string pattern = fs::absolute(fs::temp_directory_path()) / "driftlock-check-XXXXXX";
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0 || mkdtemp(pattern.data()) == nullptr)
    throw InputError(pattern + ": " + std::strerror(errno));
  path_ = pattern;
  sweeper_ = start_sweeper(path_, ends[0]);
  close(ends[0]);
  pipe_ = ends[1];

  if (const WorkFolder* none = nullptr; !awaited.compare_exchange_strong(none, this)) return;
  for (const int signal : kEndingSignals) {
    sigaction(signal, nullptr, &earlier_actions[signal]);
    if (earlier_actions[signal].sa_handler != SIG_IGN) std::signal(signal, on_signal);
  }
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  if (awaited == this) {
    for (const int signal : kEndingSignals) sigaction(signal, &earlier_actions[signal], nullptr);
    awaited = nullptr;
  }
  dismiss_sweeper();
}

void WorkFolder::on_signal(int signal) {
  // They hold the sweeper's pipe too, so it waits until they have ended.
  end_families();
  if (const WorkFolder* const folder = awaited) folder->dismiss_sweeper();
  sigaction(signal, &earlier_actions[signal], nullptr);
  std::raise(signal);
}

void WorkFolder::dismiss_sweeper() const {
  if (getpid() != owner_) return;
  close(pipe_);
  if (sweeper_ > 0) waitpid(sweeper_, nullptr, 0);
}

}  // namespace driftlock::checker

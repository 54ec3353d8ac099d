#include "src/checker/program/work_folder.hpp"
#include "src/base/child.hpp"

#include <driftlock/base/errors.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <mutex>

namespace driftlock::checker {
namespace {

namespace fs = std::filesystem;

constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGTERM};

/// The folders that a signal waits for. Any others go just after the process.
std::array<std::atomic<const WorkFolder*>, 16> awaited;
std::mutex awaited_mutex;
std::array<struct sigaction, NSIG> earlier_actions;

bool is_any_awaited() {
  return std::ranges::any_of(awaited, [](const WorkFolder* folder) { return folder != nullptr; });
}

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

WorkFolder::WorkFolder(const fs::path& parent) : owner_(getpid()) {
  std::string pattern = fs::absolute(parent) / "driftlock-check-XXXXXX";
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0 || mkdtemp(pattern.data()) == nullptr)
    throw InputError(pattern + ": " + std::strerror(errno));
  path_ = pattern;
  sweeper_ = start_sweeper(path_, ends[0]);
  close(ends[0]);
  pipe_ = ends[1];

  const std::lock_guard lock(awaited_mutex);
  const bool is_first = !is_any_awaited();
  if (const auto place = std::find(awaited.begin(), awaited.end(), nullptr); place != awaited.end())
    *place = this;
  if (!is_first) return;
  for (const int signal : kEndingSignals) {
    sigaction(signal, nullptr, &earlier_actions[signal]);
    if (earlier_actions[signal].sa_handler != SIG_IGN) std::signal(signal, on_signal);
  }
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  const std::lock_guard lock(awaited_mutex);
  if (const auto place = std::find(awaited.begin(), awaited.end(), this); place != awaited.end()) {
    *place = nullptr;
    if (!is_any_awaited()) {
      for (const int signal : kEndingSignals) sigaction(signal, &earlier_actions[signal], nullptr);
    }
  }
  dismiss_sweeper();
}

void WorkFolder::on_signal(int signal) {
  // They hold the sweeper's pipe too, so it waits until they have ended.
  end_families();
  for (const WorkFolder* const folder : awaited) {
    if (folder != nullptr) folder->dismiss_sweeper();
  }
  sigaction(signal, &earlier_actions[signal], nullptr);
  std::raise(signal);
}

void WorkFolder::dismiss_sweeper() const {
  if (getpid() != owner_) return;
  close(pipe_);
  if (sweeper_ > 0) waitpid(sweeper_, nullptr, 0);
}

}  // namespace driftlock::checker

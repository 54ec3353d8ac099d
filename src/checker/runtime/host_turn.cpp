#include "src/checker/runtime/host_turn.hpp"

#include "src/checker/emulator/random.hpp"
#include "src/checker/emulator/running.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <cstring>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace driftlock::emulator {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestWaitForOthers = 100ms;

struct Turnstile {
  std::mutex mutex;
  std::condition_variable change;
  Random random;
  /// These hold the ids of threads, which rise in the order in which those were started.
  std::set<pid_t> waiting, busy;
  pid_t chosen = 0;
  bool has_several_callers = false;
};

Turnstile* turnstile = nullptr;
thread_local bool holds_turn = false;

bool is_thread_running(const char* id) {
  const int file =
      open((std::string("/proc/self/task/") + id + "/stat").c_str(), O_RDONLY | O_CLOEXEC);
  std::array<char, 128> text{};
  // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): this file never blocks.
  const bool has_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  const char* const end_of_name = std::strrchr(text.data(), ')');
  return has_read && end_of_name != nullptr && (end_of_name[2] == 'R' || end_of_name[2] == 'D');
}

/// Those that may be about to make a call.
std::vector<pid_t> threads_to_wait_for() {
  std::vector<pid_t> threads;
  DIR* const folder = opendir("/proc/self/task");
  if (folder == nullptr) return threads;
  while (const dirent* const entry = readdir(folder)) {
    const auto id = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (id != 0 && !turnstile->waiting.contains(id) && !turnstile->busy.contains(id) &&
        is_thread_running(entry->d_name))
      threads.push_back(id);
  }
  closedir(folder);
  return threads;
}

}  // namespace

bool in_callback() { return running.is_callback; }

HostTurn::HostTurn(std::uint64_t seed) {
  static std::once_flag once;
  std::call_once(once, [&] {
    turnstile = new Turnstile{.random = Random(seed)};
    // The child of a fork has none of the other threads.
    pthread_atfork(nullptr, nullptr,
                   [] { turnstile = new Turnstile{.random = turnstile->random}; });
  });
  if (holds_turn) return;
  const pid_t self = gettid();
  std::unique_lock lock(turnstile->mutex);
  turnstile->has_several_callers |= self != getpid();
  if (!turnstile->has_several_callers) return;
  turnstile->busy.erase(self);
  turnstile->waiting.insert(self);
  auto deadline = std::chrono::steady_clock::now() + kLongestWaitForOthers;
  // A thread that wakes another sleeps a moment after, so one look at them could miss both.
  for (int quiet_looks = 0; turnstile->chosen != self;) {
    if (turnstile->chosen != 0 || self != *turnstile->waiting.begin()) {
      turnstile->change.wait(lock);
      deadline = std::chrono::steady_clock::now() + kLongestWaitForOthers;
      continue;
    }
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
    if (turnstile->chosen != 0) continue;
    const std::vector<pid_t> others = threads_to_wait_for();
    quiet_looks = others.empty() ? quiet_looks + 1 : 0;
    if (quiet_looks < 2 && std::chrono::steady_clock::now() < deadline) {
      if (!others.empty()) turnstile->change.wait_for(lock, 50us);
      continue;
    }
    quiet_looks = 0;
    turnstile->busy.insert(others.begin(), others.end());
    turnstile->chosen =
        *std::next(turnstile->waiting.begin(),
                   static_cast<int>(turnstile->random.below(turnstile->waiting.size())));
    turnstile->change.notify_all();
  }
  turnstile->waiting.erase(self);
  holds_turn = is_held_ = true;
}

HostTurn::~HostTurn() {
  if (!is_held_) return;
  const std::lock_guard lock(turnstile->mutex);
  holds_turn = false;
  turnstile->chosen = 0;
  turnstile->change.notify_all();
}

}  // namespace driftlock::emulator

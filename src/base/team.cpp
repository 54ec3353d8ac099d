#include "src/base/team.hpp"
#include "src/base/current_team.hpp"

#include <sys/resource.h>
#include <tbb/blocked_range.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

namespace driftlock {
namespace {

thread_local int open_team_runs = 0;

int allowed_threads(int wanted) {
  constexpr int kMostPerCore = 8;
  // A thread reserves 72 MB for its stack and heap. Most of the space must be left to the frame.
  constexpr rlim_t kBytesPerThread = rlim_t{512} << 20;
  const int cores = tbb::info::default_concurrency();
  rlim_t threads = wanted > 0 ? std::min(wanted, kMostPerCore * cores) : cores;
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit; getrlimit(resource, &limit) == 0)
      threads = std::min(threads, 1 + limit.rlim_cur / kBytesPerThread);
  }
  return static_cast<int>(threads);
}

}  // namespace

/// Between runs they wait outside TBB, so they hold none of its locks when the process forks.
class Team::Helpers {
 public:
  /// Each of the arena's places is reserved for a thread that is not TBB's.
  explicit Helpers(int team_size) : arena_(team_size, team_size) {
    arena_.initialize();
    tickets_.reserve(team_size);
    try {
      for (int i = 1; i < team_size; ++i) threads_.emplace_back([this] { serve(); });
    } catch (const std::exception&) {
      // Ignored: fewer threads give the same result.
    }
  }
  ~Helpers() {
    change([this] { is_closing_ = true; });
  }
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;

  [[nodiscard]] bool are_in_this_process() const { return process_ == getpid(); }

  void run(const std::function<void()>& work) {
    change([this] {
      stop_ = stop_flag();
      is_open_ = true;
    });
    const std::unique_ptr<Helpers, void (*)(Helpers*)> at_the_end(
        this, [](Helpers* helpers) { helpers->dismiss(); });
    arena_.execute(work);
  }

 private:
  template <class Change>
  void change(Change apply) {
    const std::lock_guard lock(mutex_);
    apply();
    changed_.notify_all();
  }

  void dismiss() {
    std::unique_lock lock(mutex_);
    is_open_ = false;
    tickets_.clear();
    all_left_.wait(lock, [this] { return helping_ == 0; });
  }

  void serve() {
    std::unique_lock lock(mutex_);
    for (bool can_help = true; can_help;) {
      changed_.wait(lock, [this] { return is_open_ || is_closing_; });
      if (is_closing_) return;
      ++helping_;
      follow_stop_flag(stop_);
      lock.unlock();
      can_help = help();
      lock.lock();
      if (--helping_ == 0) all_left_.notify_one();
    }
  }

  /// A thread that waits in an arena runs the arena's tasks. This one waits for a task that never
  /// runs, its ticket, until `dismiss` destroys that.
  bool help() try {
    arena_.execute([this] {
      tbb::task_group group;
      if (const std::lock_guard lock(mutex_); is_open_) tickets_.push_back(group.defer([] {}));
      group.wait();
    });
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  pid_t process_ = getpid();
  tbb::task_arena arena_;
  std::mutex mutex_;
  std::condition_variable changed_, all_left_;
  const StopFlag* stop_ = nullptr;
  bool is_open_ = false, is_closing_ = false;
  int helping_ = 0;
  std::vector<tbb::task_handle> tickets_;
  std::vector<std::jthread> threads_;  // Last, so that they end first.
};

Team::Team(int threads) : size_(allowed_threads(threads)) {}

Team::~Team() {
  // The parent's threads cannot be joined.
  if (helpers_ && !helpers_->are_in_this_process()) std::ignore = helpers_.release();
}

void Team::run(const std::function<void()>& work) {
  const ForkDelay while_in_tbb;
  ++open_team_runs;
  const std::unique_ptr<int, void (*)(int*)> on_leaving(&open_team_runs,
                                                        [](int* runs) { --*runs; });
  if (is_busy_.exchange(true)) return Helpers(size_).run(work);
  const std::unique_ptr<Team, void (*)(Team*)> at_the_end(
      this, [](Team* team) { team->is_busy_ = false; });
  if (helpers_ && !helpers_->are_in_this_process()) std::ignore = helpers_.release();
  if (!helpers_) helpers_ = std::make_unique<Helpers>(size_);
  helpers_->run(work);
}

bool is_in_a_team() { return open_team_runs > 0; }

void for_each_range(std::uint32_t count,
                    const std::function<void(std::uint32_t first, std::uint32_t last)>& body) {
  using Range = tbb::blocked_range<std::uint32_t>;
  // Otherwise an exception in an outer loop would make this one return with its work half done.
  tbb::task_group_context own(tbb::task_group_context::isolated);
  tbb::parallel_for(
      Range(0, count), [&](const Range& range) { body(range.begin(), range.end()); }, own);
}

}  // namespace driftlock

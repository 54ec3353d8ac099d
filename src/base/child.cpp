#include "src/base/child.hpp"

#include <driftlock/base/errors.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>
#include <utility>

namespace driftlock {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostOutputBytes = std::size_t{256} << 20;
constexpr const char* kCannotRun = "cannot run ";

void require(bool succeeded, const char* action) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), action);
}

[[noreturn]] void be_the_child(const ChildJob& job, pid_t parent, int output, int errors) {
  end_with_parent(parent, SIGKILL);
  if (job.collect_errors) dup2(errors, STDERR_FILENO);
  int status = 0;
  try {
    job.work(output);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    status = 127;
  } catch (...) {
    status = 127;
  }
  std::fflush(nullptr);
  _exit(status);  // The destructors are the parent's business.
}

/// The keepers that are running, and zeros.
std::array<std::atomic<pid_t>, 256> keepers;

void replace_keeper(pid_t before, pid_t after) {
  for (std::atomic<pid_t>& each : keepers) {
    if (pid_t expected = before; each.compare_exchange_strong(expected, after)) return;
  }
}

void kill_own_children() {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    std::string facts;
    std::getline(std::ifstream(entry.path() / "stat"), facts);
    // After the name come a letter for the state, and the parent's id.
    const std::size_t end_of_name = facts.rfind(") ");
    if (end_of_name != facts.npos && std::strtol(&facts[end_of_name + 3], nullptr, 10) == getpid())
      kill(static_cast<pid_t>(std::strtol(facts.c_str(), nullptr, 10)), SIGKILL);
  }
}

/// Runs the job in a child of its own, and writes that child's status to `report`. Each descendant
/// that loses its parent becomes a child of this process. At SIGTERM it kills them all.
[[noreturn]] void be_the_keeper(const ChildJob& job, pid_t parent, int output, int errors,
                                int report) {
  sigset_t awaited, blocked, earlier;
  sigemptyset(&awaited);
  for (const int signal : {SIGTERM, SIGCHLD}) sigaddset(&awaited, signal);
  sigfillset(&blocked);
  sigprocmask(SIG_BLOCK, &blocked, &earlier);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const pid_t self = getpid();
  const pid_t child = getppid() == parent ? fork() : -1;
  if (child < 0) _exit(1);
  if (child == 0) {
    sigprocmask(SIG_SETMASK, &earlier, nullptr);
    be_the_child(job, self, output, errors);
  }
  close(output);
  close(errors);
  for (int status = 0; sigwaitinfo(&awaited, nullptr) != SIGTERM;) {
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) std::ignore = write(report, &status, sizeof status);
    }
  }
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    kill_own_children();
    poll(nullptr, 0, 1);
  }
  _exit(0);
}

/// Replaces this process by the program, with these descriptors as its standard input and output.
void become(const std::vector<std::string>& words, int input, int output) {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_DFL);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  require(false, (kCannotRun + words[0]).c_str());
}

}  // namespace

/// A job that has been started. It is killed if it still runs when this object goes.
class ChildProcess {
 public:
  /// With `is_two_way`, the job can also read from its descriptor what `send` has sent.
  ChildProcess(const ChildJob& job, ChildResult& result, bool is_two_way = false)
      : job_(job), result_(result), start_(Clock::now()) {
    std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, no exit status could be had.
    std::cout.flush();
    std::fflush(nullptr);
    std::array<int, 2> output{};
    std::array<int, 2> errors{};
    const int status = is_two_way
                           ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, output.data())
                           : pipe2(output.data(), O_CLOEXEC);
    require(status == 0 && pipe2(errors.data(), O_CLOEXEC) == 0, "cannot make a pipe");
    std::array report{-1, -1};
    require(!job.ends_descendants || pipe2(report.data(), O_CLOEXEC | O_NONBLOCK) == 0,
            "cannot make a pipe");
    const pid_t parent = getpid();
    process_ = fork();
    require(process_ >= 0, "cannot start a process");
    if (process_ == 0 && job.ends_descendants)
      be_the_keeper(job, parent, output[1], errors[1], report[1]);
    if (process_ == 0) be_the_child(job, parent, output[1], errors[1]);
    if (job.ends_descendants) replace_keeper(0, process_);
    report_ = report[0];
    close(report[1]);
    close(output[1]);
    close(errors[1]);
    pipes_ = {output[0], errors[0]};
    for (const int pipe : pipes_) fcntl(pipe, F_SETFL, O_NONBLOCK);
  }
  ~ChildProcess() {
    if (process_ > 0) end();
    for (const int pipe : {pipes_[0], pipes_[1], report_}) close(pipe);
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  void send(std::string_view text) const {
    ::send(pipes_[0], text.data(), text.size(), MSG_NOSIGNAL);
  }
  /// The job's time limit counts from now.
  void restart_clock() { start_ = Clock::now(); }

  /// Returns how many milliseconds may pass until the next look.
  int add_to(std::vector<pollfd>& watched) const {
    for (const int pipe : pipes_) watched.push_back({pipe, POLLIN, 0});
    return pipes_[0] < 0 && pipes_[1] < 0 ? 1 : 50;
  }

  /// Its own children may keep the pipes open, so those do not tell.
  bool has_finished() {
    int status = SIGKILL;  // If the keeper itself is killed, this stays.
    const bool has_just_exited =
        !has_exited_ && (job_.ends_descendants ? read(report_, &status, sizeof status) >= 0
                                               : waitpid(process_, &status, WNOHANG) == process_);
    drain(pipes_[0], result_.output);
    drain(pipes_[1], result_.errors);
    if (has_just_exited) {
      has_exited_ = true;
      if (!job_.ends_descendants) process_ = 0;
      if (WIFSIGNALED(status)) {
        result_.failure = fmt::format("crashed ({})", strsignal(WTERMSIG(status)));
      } else if (WEXITSTATUS(status) != 0) {
        result_.exit_status = WEXITSTATUS(status);
        result_.failure = fmt::format("exited with status {}", result_.exit_status);
      }
    }
    const bool exited =
        has_exited_ && (!job_.waits_for_descendants || (pipes_[0] < 0 && pipes_[1] < 0));
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    if (job_.on_wait) job_.on_wait(result_.errors);
    if (std::max(result_.output.size(), result_.errors.size()) > kMostOutputBytes) {
      result_.failure = fmt::format("printed more than {} MB", kMostOutputBytes >> 20);
    } else if (!exited && seconds > job_.timeout_seconds) {
      result_.failure = fmt::format("did not finish in {:.0f} s", job_.timeout_seconds);
      result_.timed_out = true;
    }
    return exited || !result_.failure.empty();
  }

 private:
  void end() const {
    replace_keeper(process_, 0);
    kill(process_, job_.ends_descendants ? SIGTERM : SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  static void drain(int& pipe, std::string& text) {
    std::array<char, 65536> piece;
    while (pipe >= 0 && text.size() <= kMostOutputBytes) {
      const ssize_t bytes = read(pipe, piece.data(), piece.size());
      if (bytes < 0) return;
      if (bytes == 0) close(std::exchange(pipe, -1));
      text.append(piece.data(), bytes);
    }
  }

  const ChildJob& job_;
  ChildResult& result_;
  Clock::time_point start_;
  pid_t process_ = 0;
  std::array<int, 2> pipes_{-1, -1};
  int report_ = -1;  // From the keeper.
  bool has_exited_ = false;
};

namespace {

/// Waits briefly for any of them to write or to end, and drops those that have finished.
void attend_to(std::list<ChildProcess>& running) {
  std::vector<pollfd> watched;
  int milliseconds = 50;
  for (const ChildProcess& child : running)
    milliseconds = std::min(milliseconds, child.add_to(watched));
  poll(watched.data(), watched.size(), milliseconds);
  running.remove_if([](ChildProcess& child) { return child.has_finished(); });
}

}  // namespace

bool ChildResult::could_not_start() const {
  return !failure.empty() && errors.starts_with(kCannotRun);
}

std::vector<ChildResult> run_children(const std::vector<ChildJob>& jobs, int at_once) {
  std::vector<ChildResult> results(jobs.size());
  std::list<ChildProcess> running;
  for (std::size_t next = 0; next < jobs.size() || !running.empty();) {
    for (; next < jobs.size() && std::cmp_less(running.size(), at_once); ++next) {
      running.emplace_back(jobs[next], results[next]);
    }
    attend_to(running);
  }
  return results;
}

ChildJob command_job(std::vector<std::string> words, double timeout_seconds,
                     std::vector<std::pair<std::string, std::string>> environment,
                     std::string input) {
  const auto work = [words = std::move(words), environment = std::move(environment),
                     input = std::move(input)](int output) {
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    const int opened = open(input.c_str(), O_RDONLY);
    require(opened >= 0, input.c_str());
    become(words, opened, output);
  };
  return {work, timeout_seconds, true};
}

Dialogue::Dialogue(std::vector<std::string> words, double timeout_seconds)
    : job_{[words = std::move(words)](int socket) { become(words, socket, socket); },
           timeout_seconds} {
  running_.emplace_back(job_, heard_, /*is_two_way=*/true);
}

Dialogue::~Dialogue() = default;

void Dialogue::send(const std::string& line) {
  if (!running_.empty()) running_.front().send(line + '\n');
}

ChildResult Dialogue::receive() {
  if (!running_.empty()) running_.front().restart_clock();
  while (heard_.output.find('\n') == std::string::npos && !running_.empty()) attend_to(running_);
  const std::size_t end = heard_.output.find('\n');
  if (end == std::string::npos) {
    return {.failure = heard_.failure.empty() ? "exited with status 0" : heard_.failure,
            .timed_out = heard_.timed_out};
  }
  ChildResult line{.output = heard_.output.substr(0, end)};
  heard_.output.erase(0, end + 1);
  return line;
}

double timeout_of(std::optional<int> given, double otherwise) {
  if (given.value_or(1) < 1) throw InputError("--timeout must be at least 1");
  return given ? *given : otherwise;
}

void end_families() {
  for (const std::atomic<pid_t>& each : keepers) {
    if (const pid_t keeper = each; keeper != 0) kill(keeper, SIGTERM);
  }
}

void end_with_parent(int parent, int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  prctl(PR_SET_PDEATHSIG, signal);
  if (getppid() != parent) std::raise(signal);
}

void write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t bytes = write(descriptor, text.data(), text.size());
    require(bytes >= 0 || errno == EINTR, "cannot write to the parent process");
    text.remove_prefix(std::max<ssize_t>(bytes, 0));
  }
}

}  // namespace driftlock

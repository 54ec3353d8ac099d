#include <driftlock/harness/child.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <iostream>
#include <list>
#include <system_error>
#include <utility>

namespace driftlock::harness {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostOutputBytes = std::size_t{256} << 20;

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

class Child {
 public:
  Child(const ChildJob& job, ChildResult& result)
      : job_(job), result_(result), start_(Clock::now()) {
    std::array<int, 2> output{};
    std::array<int, 2> errors{};
    require(pipe2(output.data(), O_CLOEXEC) == 0 && pipe2(errors.data(), O_CLOEXEC) == 0,
            "cannot make a pipe");
    const pid_t parent = getpid();
    process_ = fork();
    require(process_ >= 0, "cannot start a process");
    if (process_ == 0) be_the_child(job, parent, output[1], errors[1]);
    close(output[1]);
    close(errors[1]);
    pipes_ = {output[0], errors[0]};
    for (const int pipe : pipes_) fcntl(pipe, F_SETFL, O_NONBLOCK);
  }
  ~Child() {
    if (process_ > 0) end();
    for (const int pipe : pipes_) close(pipe);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// Returns how many milliseconds may pass until the next look.
  int add_to(std::vector<pollfd>& watched) const {
    for (const int pipe : pipes_) watched.push_back({pipe, POLLIN, 0});
    return pipes_[0] < 0 && pipes_[1] < 0 ? 1 : 50;
  }

  /// Its own children may keep the pipes open, so those do not tell.
  bool has_finished() {
    int status = 0;
    const bool has_just_exited = process_ > 0 && waitpid(process_, &status, WNOHANG) == process_;
    drain(pipes_[0], result_.output);
    drain(pipes_[1], result_.errors);
    if (has_just_exited) {
      process_ = 0;
      if (WIFSIGNALED(status)) {
        result_.failure = fmt::format("crashed ({})", strsignal(WTERMSIG(status)));
      } else if (WEXITSTATUS(status) != 0) {
        result_.failure = fmt::format("exited with status {}", WEXITSTATUS(status));
      }
    }
    const bool exited =
        process_ == 0 && (!job_.waits_for_descendants || (pipes_[0] < 0 && pipes_[1] < 0));
    if (std::max(result_.output.size(), result_.errors.size()) > kMostOutputBytes) {
      result_.failure = fmt::format("printed more than {} MB", kMostOutputBytes >> 20);
    } else if (!exited && std::chrono::duration<double>(Clock::now() - start_).count() >
                              job_.timeout_seconds) {
      result_.failure = fmt::format("did not finish in {:.0f} s", job_.timeout_seconds);
      result_.timed_out = true;
    }
    return exited || !result_.failure.empty();
  }

 private:
  void end() const {
    kill(process_, SIGKILL);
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
};

}  // namespace

std::vector<ChildResult> run_children(const std::vector<ChildJob>& jobs, int at_once) {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, no exit status could be had.
  std::cout.flush();
  std::fflush(nullptr);

  std::vector<ChildResult> results(jobs.size());
  std::list<Child> running;
  for (std::size_t next = 0; next < jobs.size() || !running.empty();) {
    for (; next < jobs.size() && std::cmp_less(running.size(), at_once); ++next) {
      running.emplace_back(jobs[next], results[next]);
    }
    std::vector<pollfd> watched;
    int milliseconds = 50;
    for (const Child& child : running) milliseconds = std::min(milliseconds, child.add_to(watched));
    poll(watched.data(), watched.size(), milliseconds);
    running.remove_if([](Child& child) { return child.has_finished(); });
  }
  return results;
}

ChildJob command_job(std::vector<std::string> words, double timeout_seconds,
                     std::vector<std::pair<std::string, std::string>> environment,
                     std::string input) {
  const auto work = [words = std::move(words), environment = std::move(environment),
                     input = std::move(input)](int output) {
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_DFL);
    const int opened = open(input.c_str(), O_RDONLY);
    require(opened >= 0 && dup2(opened, STDIN_FILENO) >= 0, input.c_str());
    dup2(output, STDOUT_FILENO);
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    execvp(arguments[0], arguments.data());
    require(false, ("cannot run " + words[0]).c_str());
  };
  return {work, timeout_seconds, true};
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

}  // namespace driftlock::harness

#include <driftlock/bench/tracker/worker.hpp>

#include <driftlock/core/errors.hpp>

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstring>
#include <utility>

namespace driftlock::bench {

using Json = nlohmann::ordered_json;

Worker::Process::Process(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  std::array<int, 2> ends{};
  id = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  if (id < 0)
    throw InputError(fmt::format("cannot start {}: {}", command[0], std::strerror(errno)));
  if (id == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], STDIN_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    execv(words[0], words.data());
    std::perror(words[0]);
    _exit(127);
  }
  close(ends[1]);
  socket = ends[0];
}

Worker::Process::~Process() {
  close(socket);
  if (id == 0) return;
  kill(id, SIGKILL);  // It holds nothing that must be saved, and may be hung.
  waitpid(id, nullptr, 0);
}

std::string Worker::Process::reap() {
  int status = 0;
  waitpid(std::exchange(id, 0), &status, 0);
  return WIFSIGNALED(status) ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
                             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

Worker::Worker(std::vector<std::string> command, double timeout_seconds)
    : program_(command.front()), timeout_seconds_(timeout_seconds), process_(std::move(command)) {
  greeting_ = receive("as it started");
  if (greeting_["protocol"] != 1)
    throw InputError(program_ + " is of a later release; use that release's driftlock");
}

void Worker::ask(const Json& request) {
  request_ = request.dump();
  const std::string line = request_ + '\n';
  send(process_.socket, line.data(), line.size(), MSG_NOSIGNAL);  // If it fails, so does the reply.
}

Json Worker::receive(const std::string& task) {
  const auto milliseconds = static_cast<int>(std::min<double>(1e3 * timeout_seconds_, INT_MAX));
  std::string line;
  while (!line.ends_with('\n')) {
    pollfd waiting{process_.socket, POLLIN, 0};
    if (poll(&waiting, 1, milliseconds) == 0) {
      throw InputError(fmt::format("{} took more than {} s {}; --timeout allows more", program_,
                                   timeout_seconds_, task));
    }
    std::array<char, 65536> piece;
    const ssize_t bytes = read(process_.socket, piece.data(), piece.size());
    if (bytes < 0 && errno == EINTR) continue;
    if (bytes <= 0) throw InputError(fmt::format("{} {} {}", program_, process_.reap(), task));
    line.append(piece.data(), bytes);
  }
  Json reply = Json::parse(line, nullptr, false);
  if (!reply.is_object()) throw InputError(fmt::format("{} gave no JSON {}", program_, task));
  return reply;
}

}  // namespace driftlock::bench

#pragma once

// Work that may crash or hang runs in a child process.

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace driftlock {

/// Is called many times a second while a child runs, with what that has written to its standard
/// error so far. What it throws ends the child.
using WaitListener = std::function<void(std::string_view errors)>;

struct ChildJob {
  /// Runs in the child. What it writes to the descriptor becomes `output`.
  std::function<void(int descriptor)> work;
  double timeout_seconds;
  /// Whether standard error is collected too, or stays the parent's.
  bool collect_errors = false;
  /// Whether it counts as running for as long as a process that it has started holds its outputs.
  bool waits_for_descendants = false;
  /// Whether all processes that it has started end with it, and with this process.
  bool ends_descendants = false;
  WaitListener on_wait;
};

struct ChildResult {
  std::string output, errors;
  /// Such as "crashed (Segmentation fault)". Empty if the child exited with status 0.
  std::string failure;
  bool timed_out = false;
  /// It is 0 also if the child did not exit by itself.
  int exit_status = 0;

  /// For a `command_job`: whether there is no such program, or it may not be run.
  [[nodiscard]] bool could_not_start() const;
};

/// Runs the jobs in order, `at_once` at a time.
std::vector<ChildResult> run_children(const std::vector<ChildJob>& jobs, int at_once);

/// A job that runs a program, without a shell, and collects both its outputs.
ChildJob command_job(std::vector<std::string> words, double timeout_seconds,
                     std::vector<std::pair<std::string, std::string>> environment = {},
                     std::string input = "/dev/null");

class ChildProcess;

/// A running program that reads requests on its standard input, and answers each with a line. Its
/// standard error stays the parent's. It is killed when this object goes.
class Dialogue {
 public:
  /// `timeout_seconds` holds for each line that is waited for.
  Dialogue(std::vector<std::string> words, double timeout_seconds);
  ~Dialogue();
  Dialogue(const Dialogue&) = delete;
  Dialogue& operator=(const Dialogue&) = delete;

  /// This never waits, so the line must be short. If it cannot be sent, `receive` fails.
  void send(const std::string& line);
  /// The next line is the `output`. Without one the program has ended, and `failure` says how.
  ChildResult receive();

 private:
  ChildJob job_;
  ChildResult heard_;                // Its output is what `receive` has not given out yet.
  std::list<ChildProcess> running_;  // It is empty once the program has ended.
};

/// The seconds that the user has given, or else `otherwise`. Throws InputError for less than one.
double timeout_of(std::optional<int> given, double otherwise);

/// Tells the jobs that have `ends_descendants` to end. A signal handler may call it.
void end_families();

/// This process gets `signal` when its parent ends, or at once if that has happened already.
void end_with_parent(int parent, int signal);

void write_all(int descriptor, std::string_view text);

}  // namespace driftlock

#pragma once

// Work that may crash or hang runs in a child process.

#include <functional>
#include <string>
#include <vector>

namespace driftlock::harness {

struct ChildJob {
  /// Runs in the child. What it writes to the descriptor becomes `output`.
  std::function<void(int descriptor)> work;
  double timeout_seconds;
  /// Whether standard error is collected too, or stays the parent's.
  bool collect_errors = false;
  /// Whether it counts as running for as long as a process that it has started holds its outputs.
  bool waits_for_descendants = false;
};

struct ChildResult {
  std::string output, errors;
  /// Such as "crashed (Segmentation fault)". Empty if the child exited with status 0.
  std::string failure;
  bool timed_out = false;
};

/// Runs the jobs in order, `at_once` at a time.
std::vector<ChildResult> run_children(const std::vector<ChildJob>& jobs, int at_once);

/// A job that runs a program, without a shell, and collects both its outputs.
ChildJob command_job(std::vector<std::string> words, double timeout_seconds,
                     std::vector<std::pair<std::string, std::string>> environment = {},
                     std::string input = "/dev/null");

/// This process gets `signal` when its parent ends, or at once if that has happened already.
void end_with_parent(int parent, int signal);

void write_all(int descriptor, std::string_view text);

}  // namespace driftlock::harness

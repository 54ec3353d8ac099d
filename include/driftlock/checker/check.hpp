#pragma once

// `driftlock check` as a call. docs/check.md is the manual.

#include <driftlock/report/result.hpp>

namespace driftlock::checker {

/// Each member is the command's option of that name, and is empty if it is not given.
struct Request {
  /// The program's sources, of which there must be one at least.
  std::vector<std::string> files;
  /// What the program gets on its command line.
  std::vector<std::string> arguments;
  std::string input;  ///< As --stdin.

  std::vector<std::string> include_folders, definitions, libraries;  ///< As -I, -D and --link.
  std::string compile_commands;
  std::vector<std::string> cmake_targets;  ///< As --target.
  std::string language, compiler;
  std::string standard;  ///< As --std.

  std::vector<unsigned> warp_sizes;        ///< As --warp.
  std::vector<std::string> architectures;  ///< As --arch.
  std::optional<std::uint64_t> seed, max_steps;
  std::optional<int> schedules, timeout;
  std::string suppressions;
  /// The first word of the commands that replay a finding.
  std::string program = "driftlock";
};

/// Compiles a CUDA or HIP program for the emulator, and runs it in child processes under several
/// schedules. Throws InputError for a bad request, a program that does not build, and a feature
/// that the emulator lacks.
report::Result check(const Request& request, report::Listener listener = {});

}  // namespace driftlock::checker

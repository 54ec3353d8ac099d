#pragma once

// Any program as a stage. docs/programs.md is the manual.

#include "src/base/child.hpp"
#include "src/verify/program/exchange.hpp"

namespace driftlock::verify {

/// What a program is called wherever a back end has its name.
inline constexpr const char* kProgramName = "program";

/// What a program's runs have shown beside their results.
struct Sightings {
  std::vector<Hazard> hazards;
  /// What the virtual device could not check, though the program went on.
  std::vector<std::string> left_out;
  std::uint64_t launches = 0;
  bool timed_out = false;
  /// Whether some of its kernels may not have run.
  bool was_cut_short = false;
};

struct Patience {
  double timeout_seconds;
  WaitListener on_wait;
};

class Program {
 public:
  /// `option` is the one that gave the command. Unless `decoder` is empty, the command is a
  /// compressor with bytes of its own. Throws InputError if either does not suit the stages.
  Program(const std::string& option, const std::string& command, const std::string& decoder,
          const std::vector<Stage>& stages, bool is_on_virtual_device);

  [[nodiscard]] const std::string& command() const { return main_.text; }
  /// What it runs on, for reports.
  [[nodiscard]] std::string device(const ProcessingSettings& schedule) const;

  /// Runs it once, under the schedule of the input's settings. Throws StageFault if it gives no
  /// result, Declined if it declines the frame, and BackendUnavailable if it cannot run here.
  Answer run(const Frame& input, const Patience& patience, const BackendFactory& make_reference,
             Sightings& seen) const;

 private:
  struct Command {
    std::string title, text;
    Exchange exchange;
  };

  void run(const Command& command, const Patience& patience, const BackendFactory& make_reference,
           Sightings& seen, Answer& answer) const;

  std::vector<Stage> stages_;
  Command main_;
  std::optional<Command> decoder_;
  bool is_on_virtual_device_;
};

/// The last line of a program's output that says anything, cut short if it is long.
std::string last_words(std::string_view output);

}  // namespace driftlock::verify

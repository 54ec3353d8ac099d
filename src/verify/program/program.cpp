#include "src/verify/program/program.hpp"

#include "src/base/text.hpp"
#include "src/checker/program/nvcc.hpp"
#include "src/checker/program/sweep.hpp"
#include "src/checker/program/work_folder.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstring>

namespace driftlock::verify {
namespace {

/// As for a skipped test in Automake and Meson.
constexpr int kStatusOfDeclining = 77;
/// The shell's, for a command that may not be run and for one that is not found.
constexpr int kStatusOfNoPermission = 126, kStatusOfNoCommand = 127;
/// The shell adds the number of a signal that has ended a command.
constexpr int kStatusOfSignals = 128;

/// A folder for one run, whose path needs no quotes. The files always lie under TMPDIR, but if its
/// name could be taken for anything but text, the program reaches them through a link.
class RunFolder {
 public:
  RunFolder() : path_(files_.path()) {
    if (is_plain_path(path_)) return;
    path_ = links_.emplace("/tmp").path() / "files";
    std::filesystem::create_directory_symlink(files_.path(), path_);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  checker::WorkFolder files_;
  std::optional<checker::WorkFolder> links_;
  std::filesystem::path path_;
};

/// The last lines, without what could steer a terminal.
std::vector<std::string> end_of_output(std::string_view output) {
  constexpr std::size_t kMostBytes = 4000, kMostLines = 20, kLongestLine = 400;
  std::vector<std::string> lines{""};
  for (const char c : output.substr(output.size() - std::min(output.size(), kMostBytes))) {
    if (c == '\n' || c == '\r') {
      lines.emplace_back();
    } else {
      lines.back() += (c >= 0 && c < ' ' && c != '\t') || c == '\x7F' ? '?' : c;
    }
  }
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  lines.erase(lines.begin(), lines.end() - std::min<std::ptrdiff_t>(std::ssize(lines), kMostLines));
  for (std::string& line : lines)
    line = valid_utf8(line.size() > kLongestLine ? line.substr(0, kLongestLine) + "..." : line);
  return lines;
}

std::string with_output(const std::string& message, std::string_view output) {
  const std::vector<std::string> lines = end_of_output(output);
  if (lines.empty()) return message + "\n  It printed nothing.";
  return fmt::format("{}\n  Its output ends with:\n    {}", message, fmt::join(lines, "\n    "));
}

/// Messages name the files as the user knows them, since their folder is gone by then.
std::string with_placeholders(std::string text, const std::string& command,
                              const std::filesystem::path& folder) {
  for (const Placeholder& each : placeholders_in(command)) {
    const std::string path = each.path_in(folder);
    for (std::size_t at = 0; (at = text.find(path, at)) != text.npos;)
      text.replace(at, path.size(), each.text());
  }
  return text;
}

/// How the program has failed, or nothing. The other hazards go to `seen`.
std::string failure_in(checker::ProgramOutcome& outcome, Sightings& seen) {
  std::string failure;
  for (Hazard& hazard : outcome.hazards) {
    if (hazard.kind == HazardKind::kProgramFailure && hazard.message.starts_with("the program ")) {
      failure = hazard.message.substr(std::strlen("the program "));
    } else if (hazard.severity <= Severity::kWarning) {
      seen.hazards.push_back(std::move(hazard));
    }
  }
  seen.left_out.insert(seen.left_out.end(), outcome.left_out.begin(), outcome.left_out.end());
  seen.launches += outcome.launches;
  seen.timed_out |= outcome.timed_out;
  seen.was_cut_short |= outcome.has_unfinished_launches || outcome.stopped ||
                        (outcome.failed && outcome.exit_status != kStatusOfDeclining);
  if (outcome.timed_out)
    return fmt::format("did not finish in {:.0f} s", outcome.call.timeout_seconds);
  if (outcome.stopped && failure.empty()) return "could not go on after a hazard";
  const int signal = outcome.exit_status - kStatusOfSignals;
  return signal > 0 && signal < SIGRTMIN ? fmt::format("crashed ({})", strsignal(signal)) : failure;
}

Exchange exchange_of(const std::string& option, const std::string& command,
                     const std::vector<Stage>& stages, Exchange::Role role) {
  return in_context(option, [&] {
    const ChildResult syntax =
        run_children({command_job({"/bin/sh", "-n", "-c", command}, 60)}, 1)[0];
    if (!syntax.failure.empty())
      throw InputError("the shell cannot read it: " + last_words(syntax.errors));
    return Exchange(command, stages, role);
  });
}

}  // namespace

Program::Program(const std::string& option, const std::string& command, const std::string& decoder,
                 const std::vector<Stage>& stages, bool is_on_virtual_device)
    : stages_(stages),
      main_{"the program", command,
            exchange_of(option, command, stages,
                        decoder.empty() ? Exchange::Role::kStage : Exchange::Role::kEncoder)},
      is_on_virtual_device_(is_on_virtual_device) {
  if (!decoder.empty())
    decoder_ = {"the decoder", decoder,
                exchange_of("--decoder", decoder, stages, Exchange::Role::kDecoder)};
  if (is_on_virtual_device && !checker::has_stand_in())
    throw BackendUnavailable(
        "this driftlock was built without CUDA's headers, and so has no virtual device");
}

std::string Program::device(const ProcessingSettings& schedule) const {
  return fmt::format("{}, schedule {}", is_on_virtual_device_ ? "virtual device" : "this machine",
                     schedule.schedule_seed);
}

Answer Program::run(const Frame& input, const Patience& patience,
                    const BackendFactory& make_reference, Sightings& seen) const {
  Answer answer{.frame = input, .is_in_any_order = true};
  run(main_, patience, make_reference, seen, answer);
  if (!decoder_) return answer;
  // The compressor's folder is gone by now, so the decoder has nothing but the bytes.
  run(*decoder_, patience, make_reference, seen, answer);
  answer.stages = stages_;
  return answer;
}

void Program::run(const Command& command, const Patience& patience,
                  const BackendFactory& make_reference, Sightings& seen, Answer& answer) const {
  std::optional<RunFolder> folder;
  checker::ProgramCall call{.executable = "/bin/sh",
                            .timeout_seconds = patience.timeout_seconds,
                            .on_wait = patience.on_wait};
  try {
    const std::filesystem::path& files = folder.emplace().path();
    command.exchange.write_inputs(answer, files);
    // Both outputs go to one place, so that their lines stay in order.
    call.arguments = {"-c", "exec >&2; " + with_paths(command.text, files)};
    call.request.report_folder = files / "reports";
    if (is_on_virtual_device_) checker::use_virtual_device(call, files);
  } catch (const std::runtime_error& error) {
    throw BackendUnavailable(fmt::format(
        "{} cannot be given its input: {}", command.title,
        folder ? with_placeholders(error.what(), command.text, folder->path()) : error.what()));
  }
  call.request.seed = answer.frame.conditions.settings.processing.schedule_seed;
  call.request.capability = 0;
  checker::ProgramOutcome outcome = checker::run_program(call);

  const std::string output =
      with_placeholders(outcome.outputs[1].content, command.text, folder->path());
  const std::string failure = failure_in(outcome, seen);
  if (!outcome.unsupported.empty())
    throw BackendUnavailable("unsupported feature: " + outcome.unsupported);
  if (outcome.exit_status == kStatusOfDeclining) throw Declined(last_words(output));
  if (outcome.exit_status == kStatusOfNoPermission || outcome.exit_status == kStatusOfNoCommand)
    throw BackendUnavailable(
        fmt::format("{} cannot be started: {}", command.title, last_words(output)));
  try {
    if (!failure.empty()) throw StageFault(outcome.timed_out ? "hang" : failure, failure);
    command.exchange.read_results(folder->path(), make_reference, answer);
  } catch (const StageFault& fault) {
    throw StageFault(fault.way(), with_output(command.title + ' ' + fault.what(), output));
  } catch (const InputError& error) {
    const std::string cause = with_placeholders(error.what(), command.text, folder->path());
    throw StageFault(
        "malformed",
        with_output(fmt::format("{} wrote a malformed result: {}", command.title, cause), output));
  }
}

std::string last_words(std::string_view output) {
  const std::vector<std::string> lines = end_of_output(output);
  return lines.empty() ? "it printed nothing" : std::string(trim(lines.back()));
}

}  // namespace driftlock::verify

#pragma once

#include <driftlock/campaign/options.hpp>
#include <span>
#include "src/cli/outputs.hpp"

#include <list>

namespace CLI {
class App;
}

namespace driftlock::cli {

inline constexpr const char* kFrameHelp =
    "A timeframe file, raw pages (.raw or .bin), O2's event.N.dump, or digits or clusters as CSV";
inline constexpr const char* kBackendHelp =
    "cpu (default), emu, ptx, cuda, hip, or a module's path";

/// One command: its options, and what it does with them. A name without a dash is an argument.
/// The values must last as long as the action, so let the action hold them.
class Command {
 public:
  /// Throws InputError for status 2, BackendUnavailable for status 3 and DeviceFault for status 1.
  using Action = std::function<report::Result(Outputs& outputs)>;

  Command(CLI::App& app, std::string name) : app_(app), name_(std::move(name)) {}

  Command& add_command(const char* name, const char* summary);
  Command& examples(std::initializer_list<const char*> lines);

  Command& option(const char* name, std::string& value, const char* type, const char* help);
  /// One that may be repeated.
  Command& option(const char* name, std::vector<std::string>& values, const char* type,
                  const char* help);
  Command& number(const char* name, std::optional<int>& value, const char* help);
  Command& number(const char* name, std::optional<std::uint64_t>& value, const char* help);
  Command& number(const char* name, std::optional<double>& value, const char* help);
  Command& flag(const char* name, bool& value, const char* help);
  /// Makes the latest option one that must be given.
  Command& required();

  // These name files that the command reads, and that no output may therefore replace.
  Command& reads(const char* name, std::string& path, const char* help);
  Command& reads(const char* name, std::vector<std::string>& paths, const char* help);
  /// A frame's data, which may have its conditions in a file beside it.
  Command& reads_frame(const char* name, std::string& path, const char* help);
  Command& backends(const char* name, std::vector<std::string>& names, const char* help);
  /// A file that the command writes by itself.
  Command& writes(const char* name, std::string& path, const char* help);

  // The groups of options that several commands share.
  Command& output(const char* help, const char* type = "FILE");
  Command& conditions(reco::SetupOptions& options);
  Command& calibration(reco::SetupOptions& options);
  Command& networks(reco::SetupOptions& options);
  Command& threads(std::optional<int>& threads);
  Command& detector(std::string& name, std::string& geometry);
  /// Includes the two before it.
  Command& settings(reco::SetupOptions& options);
  Command& preset(campaign::SimulationOptions& options, const char* help);
  Command& frames(campaign::SimulationOptions& options);
  Command& shard(std::string& text);
  Command& tolerance(std::string& path);
  Command& page(display::Page page, const char* help);
  Command& quiet();
  // Each of these includes the one before.
  Command& report();
  Command& summary();
  Command& verdict();
  Command& findings(std::string& suppressions);

  void runs(Action action) { action_ = std::move(action); }

  /// After parsing, the command that was chosen, which is this one or one below it. It is null if
  /// none was.
  Command* chosen();
  /// Runs the action, delivers its result, and turns what it throws into a message and a status.
  ExitStatus run();

 private:
  [[nodiscard]] OutputOptions output_options() const;

  CLI::App& app_;
  std::string name_;
  std::list<Command> commands_;
  Action action_;
  bool gives_verdict_ = false;
  OutputOptions outputs_;
  /// Each adds the files of one option, once that is parsed.
  std::vector<std::function<void(OutputOptions&)>> file_options_;
};

// Each adds a command to the program, and lies in the file of that name.
void declare_simulate(Command& program);
void declare_reco(Command& program);
void declare_convert(Command& program);
/// `own_name` is the word that started the program, which replays begin with.
void declare_verify(Command& program, const std::string& own_name);
/// Turns the flags that users know from nvcc and g++ into the options of `check`.
std::vector<std::string> with_compiler_flags_named(std::span<char* const> words);
/// `arguments` are those that follow `--`.
void declare_check(Command& program, const std::string& own_name,
                   const std::vector<std::string>& arguments);
void declare_compare(Command& program);
void declare_export(Command& program);
void declare_decompress(Command& program);
void declare_qa(Command& program);
void declare_display(Command& program);
void declare_bench(Command& program);
void declare_info(Command& program);
void declare_backends(Command& program);
void declare_settings(Command& program);

}  // namespace driftlock::cli

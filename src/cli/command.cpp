#include "src/cli/command.hpp"
#include "src/io/o2/dump.hpp"

#include <driftlock/harness/modules.hpp>
#include "src/base/text.hpp"
#include "src/io/conditions_file.hpp"

#include <CLI/CLI.hpp>

namespace driftlock::cli {
namespace {

template <class T>
void add_text_option(CLI::App& app, const char* name, T& value, const char* type,
                     const char* help) {
  CLI::Option* const added =
      app.add_option(name, value, help)->type_name(name[0] == '-' ? type : "");
  if (name[0] == '-') added->allow_extra_args(false);
  // An unset variable in a script must not pass for an option that was left out.
  if (std::string_view(name) != "--set")
    added->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
}

/// In decimal only, and within the type's range, which CLI11's own parser does not ensure.
template <class T>
void add_number_option(CLI::App& app, const char* name, std::optional<T>& value, const char* help) {
  const auto parse = [name, &value](const std::string& text) {
    value = parse_number<T>(text);
    const char* const kind =
        std::is_integral_v<T> ? " is not a whole number in range" : " is not a number";
    if (!value) throw CLI::ValidationError(name, quoted_excerpt(text) + kind);
  };
  app.add_option_function<std::string>(name, parse, help)->type_name("N");
}

/// What an exception means for the user.
std::pair<ExitStatus, std::string> current_error() {
  try {
    throw;
  } catch (const BackendUnavailable& error) {
    return {kUnchecked, error.what()};
  } catch (const DeviceFault& error) {
    return {kFinding, error.what()};
  } catch (const std::bad_alloc&) {
    return {kBadInput, "the frame does not fit in memory"};
  } catch (const std::exception& error) {
    return {kBadInput, error.what()};
  }
}

}  // namespace

Command& Command::add_command(const char* name, const char* summary) {
  if (!name_.empty()) app_.require_subcommand(1);
  return commands_.emplace_back(*app_.add_subcommand(name, summary),
                                name_.empty() ? name : name_ + " " + name);
}

Command& Command::examples(std::initializer_list<const char*> lines) {
  std::string text = lines.size() > 1 ? "Examples:" : "Example:";
  for (const char* line : lines) text += std::string("\n  driftlock ") + line;
  app_.footer(text);
  return *this;
}

Command& Command::option(const char* name, std::string& value, const char* type, const char* help) {
  add_text_option(app_, name, value, type, help);
  return *this;
}

Command& Command::option(const char* name, std::vector<std::string>& values, const char* type,
                         const char* help) {
  add_text_option(app_, name, values, type, help);
  return *this;
}

Command& Command::number(const char* name, std::optional<int>& value, const char* help) {
  add_number_option(app_, name, value, help);
  return *this;
}

Command& Command::number(const char* name, std::optional<std::uint64_t>& value, const char* help) {
  add_number_option(app_, name, value, help);
  return *this;
}

Command& Command::number(const char* name, std::optional<double>& value, const char* help) {
  add_number_option(app_, name, value, help);
  return *this;
}

Command& Command::flag(const char* name, bool& value, const char* help) {
  app_.add_flag(name, value, help);
  return *this;
}

Command& Command::required() {
  app_.get_options().back()->required();
  return *this;
}

Command& Command::reads(const char* name, std::string& path, const char* help) {
  file_options_.emplace_back([&path](OutputOptions& o) { o.inputs.push_back(path); });
  return option(name, path, "FILE", help);
}

Command& Command::reads(const char* name, std::vector<std::string>& paths, const char* help) {
  file_options_.emplace_back(
      [&paths](OutputOptions& o) { std::ranges::copy(paths, std::back_inserter(o.inputs)); });
  return option(name, paths, "FILE", help);
}

Command& Command::reads_frame(const char* name, std::string& path, const char* help) {
  reads(name, path, help);
  file_options_.emplace_back([&path](OutputOptions& o) {
    if (path.empty()) return;
    o.inputs.push_back(io::conditions_path_of(path));
    if (io::is_dump(path)) std::ranges::copy(io::side_files_of(path), std::back_inserter(o.inputs));
  });
  return *this;
}

Command& Command::backends(const char* name, std::vector<std::string>& names, const char* help) {
  file_options_.emplace_back([&names](OutputOptions& o) {
    std::ranges::copy_if(names, std::back_inserter(o.inputs), harness::is_module_path);
  });
  return option(name, names, "B", help);
}

Command& Command::writes(const char* name, std::string& path, const char* help) {
  file_options_.emplace_back([&path](OutputOptions& o) { o.other_outputs.push_back(path); });
  return option(name, path, "FILE", help);
}

Command& Command::output(const char* help, const char* type) {
  return option("-o,--output", outputs_.output, type, help);
}

Command& Command::conditions(reco::SetupOptions& options) {
  file_options_.emplace_back([&path = options.conditions](OutputOptions& o) {
    if (io::is_dump(path)) std::ranges::copy(io::side_files_of(path), std::back_inserter(o.inputs));
  });
  return reads("--conditions", options.conditions,
               "Take the field, drift, read-out mode and calibration from this timeframe file or "
               "event.N.dump");
}

Command& Command::calibration(reco::SetupOptions& options) {
  return reads("--calibration", options.calibration, "Pad gains and dead pads, as CSV")
      .reads("--distortion", options.distortion, "The distortion map, as CSV");
}

Command& Command::networks(reco::SetupOptions& options) {
  file_options_.emplace_back([&folder = options.networks](OutputOptions& o) {
    if (folder.empty()) return;
    o.inputs.push_back(folder);
    for (const char* role : nn::kRoleNames) o.inputs.push_back(folder + "/" + role + ".onnx");
  });
  return option("--networks", options.networks, "FOLDER",
                "Cluster with its classifier.onnx, single.onnx and pair.onnx, or with those in a "
                "timeframe file");
}

Command& Command::threads(std::optional<int>& threads) {
  return number("--threads", threads, "CPU threads (default: all)");
}

Command& Command::detector(std::string& name, std::string& geometry) {
  return option("--detector", name, "NAME", "alice (default), star or mpd, with its gas and field")
      .reads("--geometry", geometry, "The rows of your own detector, as CSV");
}

Command& Command::settings(reco::SetupOptions& options) {
  return detector(options.detector, options.geometry)
      .threads(options.threads)
      .reads("--config", options.config, "Settings, as INI or JSON")
      .option("--set", options.overrides, "TEXT",
              "Settings, as 'group.key=value;...'; overrides --config");
}

Command& Command::preset(campaign::SimulationOptions& options, const char* help) {
  return option("--preset", options.preset, "NAME", help)
      .number("--tracks", options.tracks, "Number of primary particles")
      .number("--orbits", options.orbits, "Length of a continuous frame, in LHC orbits")
      .number("--seed", options.seed, "Seed of the simulation (default 1)");
}

Command& Command::frames(campaign::SimulationOptions& options) {
  return number("--frames", options.frames,
                "Run a campaign of N frames, of which a rerun does only the missing")
      .shard(options.shard);
}

Command& Command::shard(std::string& text) {
  return option("--shard", text, "I/N",
                "This task's share of the frames, from 0/N (default: from Slurm or MPI, or all)");
}

Command& Command::tolerance(std::string& path) {
  return reads("--tolerance", path, "Match records within this tolerance, not bit for bit");
}

Command& Command::page(display::Page page, const char* help) {
  outputs_.page = page;
  return option("--html", outputs_.html, "FILE", help);
}

Command& Command::quiet() {
  return flag("-q,--quiet", outputs_.quiet, "Print only findings and errors");
}

Command& Command::report() {
  return option("--json", outputs_.json, "FILE",
                "Also write the report as JSON; - for standard output")
      .quiet();
}

Command& Command::summary() {
  return option("--markdown", outputs_.markdown, "FILE",
                "Also write a summary, as for a pull request")
      .report();
}

Command& Command::verdict() {
  gives_verdict_ = true;
  return option("--junit", outputs_.junit, "FILE", "Also write the report as JUnit XML").summary();
}

Command& Command::findings(std::string& suppressions) {
  return reads("--suppressions", suppressions, "Findings to silence, one a line")
      .option("--sarif", outputs_.sarif, "FILE", "Also write the findings as SARIF")
      .verdict();
}

Command* Command::chosen() {
  for (Command& command : commands_) {
    if (command.app_.parsed()) return command.chosen();
  }
  return action_ ? this : nullptr;
}

OutputOptions Command::output_options() const {
  OutputOptions options = outputs_;
  for (const auto& add_files : file_options_) add_files(options);
  return options;
}

ExitStatus Command::run() {
  try {
    Outputs outputs(output_options());
    return outputs.deliver(action_(outputs));
  } catch (const std::exception&) {
    const auto [status, message] = current_error();
    complain(message);
    if (gives_verdict_) report_error(name_, output_options(), status, message);
    return status;
  }
}

}  // namespace driftlock::cli

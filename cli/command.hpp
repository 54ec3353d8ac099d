#pragma once

#include <driftlock/cli/options.hpp>
#include <driftlock/core/text.hpp>

#include <CLI/CLI.hpp>

namespace driftlock::cli {

struct Choice {
  ExitStatus (*action)(const Options&) = nullptr;
  std::string name;
  bool gives_verdict = false;
};

/// One subcommand, and the groups of options that several of them share.
class Command {
 public:
  Command(CLI::App& app, const char* name, const char* summary, Options& options)
      : app_(*app.add_subcommand(name, summary)), o_(options) {}

  template <class T>
  Command& option(const char* name, T& value, const char* type, const char* help,
                  bool required = false) {
    CLI::Option* added = app_.add_option(name, value, help)->type_name(type)->required(required);
    added->allow_extra_args(false);
    // An unset variable in a script must not pass for an option that was left out.
    if (std::string_view(name) != "--set")
      added->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
    return *this;
  }
  /// In decimal only, and within the type's range, which the library's own parser does not ensure.
  template <class T>
  Command& number(const char* name, std::optional<T>& value, const char* help) {
    const auto parse = [name, &value](const std::string& text) {
      value = parse_number<T>(text);
      if (!value)
        throw CLI::ValidationError(name, quoted_excerpt(text) + " is not a whole number in range");
    };
    app_.add_option_function<std::string>(name, parse, help)->type_name("N");
    return *this;
  }
  Command& flag(const char* name, bool& value, const char* help) {
    app_.add_flag(name, value, help);
    return *this;
  }

  Command& examples(std::initializer_list<const char*> lines) {
    std::string text = lines.size() > 1 ? "Examples:" : "Example:";
    for (const char* line : lines) text += std::string("\n  driftlock ") + line;
    app_.footer(text);
    return *this;
  }

  Command& input(const char* help, bool required = true) {
    return option("INPUT", o_.input, "", help, required);
  }
  Command& output(const char* help) { return option("-o,--output", o_.output, "FILE", help, true); }
  Command& backend(const char* help) { return option("--backend", o_.backends, "B", help); }
  Command& conditions() {
    return option("--conditions", o_.conditions, "FILE",
                  "Take the field, drift, read-out mode and calibration from this timeframe file");
  }
  Command& calibration() {
    option("--calibration", o_.calibration, "FILE", "Pad gains and dead pads, as CSV");
    return option("--distortion", o_.distortion, "FILE", "The distortion map, as CSV");
  }
  Command& networks() {
    return option("--networks", o_.networks, "FOLDER",
                  "Cluster with its classifier.onnx, single.onnx and pair.onnx, or with those in a "
                  "timeframe file");
  }
  Command& tolerance() {
    return option("--tolerance", o_.tolerance, "FILE",
                  "Match records within this tolerance, not bit for bit");
  }
  Command& preset(const char* preset_help) {
    return option("--preset", o_.preset, "NAME", preset_help)
        .number("--tracks", o_.tracks, "Number of primary particles")
        .number("--orbits", o_.orbits, "Length of a continuous frame, in LHC orbits")
        .number("--seed", o_.seed, "Seed of the simulation (default 1)");
  }
  Command& simulation(const char* preset_help) {
    return preset(preset_help)
        .number("--frames", o_.frames,
                "Run a campaign of N frames, of which a rerun does only the missing")
        .option("--shard", o_.shard, "I/N",
                "This task's share of the frames, from 0/N (default: from Slurm or MPI, or all)");
  }
  Command& threads() { return number("--threads", o_.threads, "CPU threads (default: all)"); }
  Command& settings() {
    return threads()
        .option("--config", o_.config, "FILE", "Settings, as INI or JSON")
        .option("--set", o_.overrides, "TEXT",
                "Settings, as 'group.key=value;...'; overrides --config");
  }
  Command& quiet() { return flag("-q,--quiet", o_.quiet, "Print only findings and errors"); }
  Command& report() {
    return option("--json", o_.json, "FILE", "Also write the report as JSON; - for standard output")
        .quiet();
  }
  Command& findings(const char* timeout_help) {
    return number("--timeout", o_.timeout, timeout_help)
        .option("--suppressions", o_.suppressions, "FILE", "Findings to silence, one a line")
        .option("--sarif", o_.sarif, "FILE", "Also write the findings as SARIF")
        .verdict();
  }
  Command& verdict() {
    gives_verdict_ = true;
    return option("--junit", o_.junit, "FILE", "Also write the report as JUnit XML").summary();
  }
  Command& measurement(const char* rounds_help) {
    return backend("May be repeated (default: all that can run here)")
        .preset("pp, pbpb, gun or benchmark (default, with 2000 particles)")
        .option("--only", o_.bench.only, "times|figures", "Only the times, or the exact figures")
        .option("--filter", o_.bench.filter, "REGEX", "Only the times and figures of such names")
        .number("--rounds", o_.bench.rounds, rounds_help)
        .number("--timeout", o_.timeout, "Seconds that one step may take (default 1800)")
        .conditions()
        .settings();
  }
  Command& budgets() {
    return option("--min-effect", o_.bench.minimum_effect, "PERCENT",
                  "The least change in time that counts (default 5)")
        .option("--budget", o_.bench.budgets, "REGEX=LIMIT",
                "The rise that such names may have, as 10% or as an amount (default for figures: "
                "2%); may be repeated")
        .option("--accept", o_.bench.accept, "REGEX", "Such names may double, be new or be lost");
  }
  Command& origin() {
    return option("--commit", o_.bench.commit, "TEXT", "Default: the current folder's")
        .option("--hardware", o_.bench.hardware, "TEXT", "Default: the processor's name");
  }
  Command& summary() {
    return option("--markdown", o_.summary, "FILE", "Also write a summary, as for a pull request")
        .report();
  }
  Command& files(const char* help) {
    app_.add_option("FILE", o_.check.files, help)->type_name("")->required();
    return *this;
  }
  void runs(ExitStatus (*action)(const Options&), Choice& chosen) {
    const CLI::App* const parent = app_.get_parent();
    const std::string name =
        (parent->get_parent() != nullptr ? parent->get_name() + " " : "") + app_.get_name();
    app_.callback([choice = Choice{action, name, gives_verdict_}, &chosen] { chosen = choice; });
  }

 private:
  CLI::App& app_;
  Options& o_;
  bool gives_verdict_ = false;
};

}  // namespace driftlock::cli

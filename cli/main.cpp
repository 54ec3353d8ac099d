#include <driftlock/cli/command.hpp>

#include <driftlock/cli/help.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/report.hpp>
#include <driftlock/core/errors.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/child.hpp>
#include <driftlock/io/signals.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

namespace driftlock::cli {
namespace {

void declare_bench(CLI::App& app, Options& o, Choice& chosen) {
  CLI::App& bench = *app.add_subcommand("bench", "Measure back ends, and find regressions");
  bench.require_subcommand(1);
  bench.footer(
      "Examples:\n  driftlock bench run -o result.json\n  driftlock bench compare main HEAD\n"
      "  driftlock bench history perf --html perf.html");
  // clang-format off
  Command(bench, "run", "Time each stage, and count what the kernels do", o)
      .examples({"bench run -o result.json", "bench run --history perf"})
      .input("A timeframe file, raw pages or CSV; without one, a frame is simulated", false)
      .option("-o,--output", o.output, "FILE", "The result file to write, as Google Benchmark's JSON")
      .option("--history", o.bench.history, "FOLDER", "Add the result to this history")
      .measurement("Fresh processes in which each stage is timed (default 6)")
      .origin().summary().runs(bench_run, chosen);
  Command(bench, "compare", "Tell whether B is faster or slower than A", o)
      .examples({"bench compare main HEAD --markdown pr.md", "bench compare old.so new.so --only figures"})
      .option("A", o.bench.a, "", "A build folder, a back end's module, a git revision or a result file", true)
      .option("B", o.bench.b, "", "Another", true)
      .option("--input", o.input, "FILE", "The frame to measure on; without one, it is simulated")
      .measurement("The most rounds, each in fresh processes (default 48)").budgets()
      .flag("--any-machine", o.bench.any_machine, "Judge stored times even if they come from different machines")
      .option("--build", o.bench.build, "COMMAND", "Builds a revision, in a shell at its root (default: CMake, into build)")
      .option("--product", o.bench.product, "PATH", "The build folder or module that this leaves (default build)")
      .option("--checkouts", o.bench.checkouts, "FOLDER", "Where built revisions are kept (default .driftlock-builds)")
      .verdict().runs(bench_compare, chosen);
  Command(bench, "history", "Find the commits at which times and figures changed", o)
      .examples({"bench history perf --html perf.html", "bench history perf --gate --since v1.2"})
      .option("FOLDER", o.bench.history, "", "The history", true)
      .option("--add", o.bench.added, "FILE", "First add this result file; may be repeated")
      .flag("--gate", o.bench.gate, "Fail if the newest commit still has a regression")
      .option("--since", o.bench.since, "COMMIT", "Gate only what has changed after this commit (default: the first)")
      .origin().budgets()
      .option("--html", o.html, "FILE", "Also write the series and their changes as a page")
      .verdict().runs(bench_history, chosen);
  // clang-format on
}

void declare_commands(CLI::App& app, Options& o, Choice& chosen) {
  constexpr const char* kFrame =
      "A timeframe file, raw pages (.raw or .bin), or digits or clusters as CSV";
  constexpr const char* kOneBackend = "cpu (default), emu, ptx, cuda, hip, or a module's path";
  // clang-format off
  Command(app, "simulate", "Make a timeframe of digits and truth from a seed", o)
      .examples({"simulate --preset pp -o frame.h5", "simulate --preset pbpb --orbits 3 --seed 7 -o frame.h5"})
      .simulation("pp, pbpb, gun (default) or benchmark").output("The timeframe file to write; with --frames, the folder")
      .option("--particles", o.particles, "FILE", "Simulate these particles: HepMC or CSV")
      .option("--from", o.from, "FILE", "Simulate this file again, from the settings and inputs that it records")
      .calibration().settings().report().runs(simulate, chosen);
  Command(app, "reco", "Reconstruct a timeframe on one back end", o)
      .examples({"reco frame.h5 -o tracks.h5", "reco digits.csv -o tracks.h5 --set 'run.bz=-5;run.driftPerBin=0.516;run.lastTimeBin=899'"})
      .input(kFrame).output("The timeframe file to write").backend(kOneBackend)
      .option("--steps", o.steps, "LIST", "Any of clustering,tracking,merging,compression (default: all that the input allows)")
      .flag("--compressed-only", o.compressed_only, "Write only the compressed clusters and their conditions; nothing is lost unless compress.* asks for it")
      .flag("--embed-networks", o.embed_networks, "Store the networks in the output, and not only their hashes")
      .option("--dump", o.dump, "FILE", "Also write each stage's result as exact text")
      .conditions().calibration().networks().settings().report().runs(reconstruct, chosen);
  Command(app, "convert", "Move digits between timeframe files, raw pages and CSV", o)
      .examples({"convert frame.h5 -o frame.raw"})
      .input(kFrame).output("The file to write: .h5, .raw, .bin or .csv").backend("Unpacks raw pages: cpu (default), emu, ptx, cuda, hip, or a module's path")
      .conditions().calibration().settings().report().runs(convert, chosen);
  Command(app, "verify", "Check back ends against the reference, stage by stage", o)
      .examples({"verify", "verify frame.h5 --backend ./mine-emu.so --schedules 4 --junit report.xml"})
      .input("A timeframe file, raw pages or CSV; without one, the standard frames", false)
      .backend("May be repeated (default: all that are present)")
      .option("--if-present", o.optional_backends, "B", "The same, but it is left out on a machine without such a GPU")
      .option("--only", o.only, "NAME", "Only this one of the standard frames")
      .number("--schedules", o.schedules, "Run each back end under N schedules on each frame (default 1)")
      .flag("--unchecked", o.unchecked, "Leave out the hazard checks, which is several times faster")
      .flag("--may-decline", o.may_decline, "Leave out the frames that a stage declines, as long as it takes one")
      .number("--shrink", o.shrink_seconds, "Seconds to spend on shrinking a failure (default: 60 with --schedules, else 10)")
      .option("--fixtures", o.fixtures, "FOLDER", "Where a shrunk input goes (default driftlock-failures)")
      .flag("--in-process", o.in_process, "Start no child processes, for a debugger; a crash or hang is then fatal")
      .tolerance().simulation("One frame of pp, pbpb, gun or benchmark, in place of the standard frames")
      .option("-o,--output", o.output, "FOLDER", "With --frames: where each frame's report is kept, and merged")
      .conditions().calibration().networks().settings().findings("Seconds after which a stage counts as hung (default: by the input's size)")
      .option("--html", o.html, "FILE", "Also write the report as a page, with what lies around a difference")
      .runs(verify, chosen);
  Command(app, "check", "Compile and run a CUDA or HIP program without a GPU, and report its hazards", o)
      .examples({"check my.cu", "check main.cpp kernels.hip -I include -- input.dat"})
      .files("Its sources. What follows -- goes to the program")
      .option("--warp", o.check.warp_sizes, "32|64", "Lanes per warp; may be repeated (default: 32 for CUDA, both for HIP)")
      .option("--arch", o.check.architectures, "CARD", "Such as sm_90 or gfx90a; may be repeated (default: each that takes another branch)")
      .number("--seed", o.seed, "The first schedule's seed (default 1)")
      .number("--schedules", o.schedules, "Runs at each width (default 4, or 1 with --seed)")
      .option("-I", o.check.include_folders, "FOLDER", "Look for headers here too")
      .option("-D", o.check.definitions, "NAME[=VALUE]", "Define a macro")
      .option("--compile-commands", o.check.compile_commands, "FILE", "Take each source's macros and headers from this compile_commands.json")
      .option("--target", o.check.cmake_targets, "NAME", "The CMake target whose commands those are; may be repeated")
      .option("-l,--link", o.check.libraries, "LIBRARY", "Link a host library, by name or path")
      .option("--language", o.check.language, "cuda|hip", "Default: hip for .hip files and for users of HIP's headers")
      .option("--std", o.check.standard, "NAME", "The C++ standard (default c++20, or c++17 if only that compiles)")
      .option("--compiler", o.check.compiler, "PROGRAM", "A g++ or clang++ (default: the first on the path)")
      .option("--stdin", o.check.input, "FILE", "The program's standard input (default: none)")
      .number("--max-steps", o.check.max_steps, "Basic blocks without a thread finishing that count as endless (default 2000000000)")
      .findings("Seconds that one run may take (default 300)").runs(check, chosen);
  Command(app, "compare", "Compare what two files hold", o)
      .examples({"compare a.h5 b.h5", "compare tracks.h5 their_tracks.csv --clusters-b their_clusters.csv"})
      .option("A", o.input, "", "A timeframe file, raw pages, or any program's digits, clusters or tracks as CSV or HDF5", true)
      .option("B", o.second_input, "", "Another", true)
      .option("--clusters-a", o.clusters_a, "FILE", "The clusters that A's tracks name, if it has only tracks")
      .option("--clusters-b", o.clusters_b, "FILE", "The same for B")
      .option("--table", o.table, "NAME", "What tracks as CSV are: tracks or sector-tracks (default: by their columns)")
      .option("--only", o.only, "LIST", "Only these stages, or digits, truth or conditions (default: all)")
      .tolerance().verdict().runs(compare, chosen);
  Command(app, "export", "Write one table of a file as CSV", o)
      .examples({"export tracks.h5 --table tracks -o tracks.csv"})
      .input(kFrame).output("The file to write; - for standard output")
      .option("--table", o.table, "NAME", "digits, peaks, clusters, truth, truth-hits, sector-tracks, tracks, attachment, masked-pads, calibration, distortion, compressed (a text dump), or nn-windows (training data; also as .h5)", true)
      .flag("--labels", o.labels, "Add the truth labels of digits or clusters")
      .number("--every", o.every, "Of nn-windows, write only every Nth")
      .conditions().settings().quiet().runs(export_table, chosen);
  Command(app, "decompress", "Decode a file's compressed clusters", o)
      .examples({"decompress tracks.h5 -o clusters.h5"})
      .input("A timeframe file with compressed clusters").output("The timeframe file to write")
      .backend(kOneBackend).settings().report().runs(decompress, chosen);
  Command(app, "qa", "Score clusters and tracks against truth", o)
      .examples({"qa tracks.h5 --html qa.html --require 'tracks.efficiency>=0.99'"})
      .input("The output of reco, or any program's tracks as CSV")
      .option("--clusters", o.clusters, "FILE", "The clusters that the tracks refer to, if INPUT is CSV")
      .option("--truth", o.truth, "FILE", "A simulated timeframe file, or particles as CSV")
      .option("--truth-hits", o.truth_hits, "FILE", "The particles' row crossings, if --truth is CSV")
      .option("--overlay", o.overlay, "FILE", "A second run to show beside it: the output of reco, or of qa --json")
      .option("--require", o.requirements, "TEXT", "Exit with 1 unless it holds, as 'tracks.efficiency>=0.99'; may be repeated")
      .option("--html", o.html, "FILE", "Also write the figures and their plots as a page")
      .threads().verdict().runs(qa, chosen);
  Command(app, "display", "Write a page that shows a frame in 3D and row by row", o)
      .examples({"display frame.h5 --sectors 0-2 -o frame.html"})
      .input(kFrame).output("The HTML file to write")
      .option("--digits", o.display.digits, "FILE", "The digits, if INPUT is the output of reco")
      .option("--layers", o.display.layers, "LIST", "Any of digits,clusters,tracklets,sector-tracks,tracks,truth (default: all)")
      .option("--sectors", o.display.sectors, "LIST", "Such as 0,3-5 (default: all)")
      .option("--time", o.display.time, "FIRST-LAST", "Time bins (default: all)")
      .number("--limit", o.display.limit, "Points in a layer, beyond which it ends early and says so (default 1000000)")
      .conditions().calibration().settings().report().runs(display, chosen);
  declare_bench(app, o, chosen);
  Command(app, "info", "Show what a file holds, with hashes", o)
      .examples({"info frame.h5"})
      .input(kFrame).report().runs(info, chosen);
  Command(app, "backends", "List the back ends, and whether they can run here", o)
      .examples({"backends"})
      .settings().report().runs(list_backends, chosen);
  Command(app, "settings", "List the settings and their values", o)
      .examples({"settings --config my.ini --set 'run.bz=2' --origins", "settings --set 'cluster.peakCut=4' --save my.json"})
      .flag("--origins", o.origins, "Tell where each value comes from")
      .option("--save", o.save, "FILE", "Write those that were set as INI or JSON, for --config or the library")
      .flag("--markdown", o.markdown, "Print the reference page")
      .settings().report().runs(list_settings, chosen);
  // clang-format on
}

void complain(const std::string& message) {
  erase_progress();
  std::cerr << "driftlock: " << message << '\n';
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

ExitStatus run_command(const Choice& chosen, const Options& options) {
  try {
    const ExitStatus status = chosen.action(options);
    erase_progress();
    return status;
  } catch (const std::exception&) {
    const auto [status, message] = current_error();
    complain(message);
    if (chosen.gives_verdict) report_error(chosen.name, options, status, message);
    return status;
  }
}

ExitStatus run(int argc, char** argv) {
  CLI::App app("Tells whether GPU kernels for TPC reconstruction are right, with or without a GPU.",
               "driftlock");
  app.set_version_flag("--version", version_text());
  app.require_subcommand(0, 1);
  Options options{.program = argv[0]};
  Choice chosen;
  declare_commands(app, options, chosen);
  std::vector<std::string> topic;
  std::string shell = "bash";
  CLI::App& help = *app.add_subcommand("help", "Show a command's options and examples");
  help.add_option("COMMAND", topic)->type_name("");
  help.positionals_at_end();
  CLI::App& completion =
      *app.add_subcommand("completion", "Print a script that completes commands and options");
  completion.add_option("SHELL", shell, "bash (default) or zsh")->type_name("");
  completion.footer("Example:\n  source <(driftlock completion bash)");
  // Commands take over the footer that their parent has when they are added.
  app.footer(
      "Examples:\n"
      "  driftlock verify         # our kernels against the reference, with hazard checks\n"
      "  driftlock check my.cu    # any CUDA program, without a GPU\n"
      "  driftlock help simulate\n\n"
      "Exit status: 0 all was checked and held, 1 a finding, 2 bad input or usage, 3 something "
      "could not be checked.");
  if (argc > 1 && std::string_view(argv[1]) == "check") {
    char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
    options.check.arguments.assign(std::min(dashes + 1, argv + argc), argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    const std::string misspelling = misspelling_in(app, {argv + 1, argv + argc});
    if (!misspelling.empty()) throw InputError(misspelling);
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
  if (chosen.action != nullptr) return run_command(chosen, options);
  if (!help && !completion) {
    std::cerr << app.help();
    return kBadInput;
  }
  std::cout << (help ? help_for(app, topic) : completion_script(app, shell));
  return kSuccess;
}

/// The Python package names its process, so that the command ends even if Python is killed.
void follow_python() {
  constexpr const char* kVariable = "DRIFTLOCK_PARENT";
  if (const char* const parent = std::getenv(kVariable))
    harness::end_with_parent(parse_number<int>(parent).value_or(0), SIGTERM);
  unsetenv(kVariable);
}

/// A closed standard stream would lend its number to the next file, which would then get its text.
/// Opened the wrong way round, it still fails whoever uses it.
void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace
}  // namespace driftlock::cli

int main(int argc, char** argv) {
  using namespace driftlock;
  std::signal(SIGXFSZ, SIG_IGN);  // So that a file size limit is an error like a full disk.
  cli::hold_closed_streams();
  cli::follow_python();
  io::clean_up_on_signals();
  try {
    return cli::run(argc, argv);
  } catch (const std::exception& error) {
    cli::complain(error.what());
    return kBadInput;
  }
}

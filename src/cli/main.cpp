#include "src/cli/command.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/child.hpp"
#include "src/base/files/signals.hpp"
#include "src/base/text.hpp"
#include "src/cli/help.hpp"
#include "src/cli/version.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

namespace driftlock::cli {
namespace {

ExitStatus run(int argc, char** argv) {
  CLI::App app("Tells whether GPU kernels for TPC reconstruction are right, with or without a GPU.",
               "driftlock");
  app.set_version_flag("--version", version_text());
  app.require_subcommand(0, 1);
  std::vector<std::string> words(argv + 1, argv + argc), checked_arguments;
  if (argc > 1 && std::string_view(argv[1]) == "check") {
    char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
    checked_arguments.assign(std::min(dashes + 1, argv + argc), argv + argc);
    words = with_compiler_flags_named({argv + 1, dashes});
  }
  Command program(app, "");
  for (const auto declare : {declare_simulate, declare_reco, declare_convert}) declare(program);
  declare_verify(program, argv[0]);
  declare_check(program, argv[0], checked_arguments);
  for (const auto declare :
       {declare_compare, declare_export, declare_decompress, declare_qa, declare_display,
        declare_bench, declare_info, declare_backends, declare_settings})
    declare(program);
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
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    const std::string misspelling = misspelling_in(app, words);
    if (!misspelling.empty()) throw InputError(misspelling);
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
  if (Command* const chosen = program.chosen()) return chosen->run();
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
    end_with_parent(parse_number<int>(parent).value_or(0), SIGTERM);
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

#include "src/cli/help.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/format.h>

namespace driftlock::cli {
namespace {

std::vector<CLI::App*> commands_of(CLI::App& app) {
  return app.get_subcommands([](CLI::App* /*command*/) { return true; });
}

std::vector<std::string> command_names(CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : commands_of(app)) names.push_back(command->get_name());
  return names;
}

std::vector<std::string> option_names(CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  return names;
}

std::string unknown(const char* kind, const std::string& word, const std::string& command,
                    const std::vector<std::string>& known) {
  const auto guess = closest_spelling(word, known);
  return fmt::format(
      "{} is no {} of '{}'; {}", quoted_excerpt(word), kind, command,
      guess ? "did you mean " + *guess + "?" : "'" + command + " --help' lists them");
}

void add_cases(CLI::App& app, const std::string& path, std::string& cases) {
  for (CLI::App* command : commands_of(app))
    add_cases(*command, path + command->get_name() + ' ', cases);
  cases += fmt::format("    '{}'*) commands='{}' options='{}' ;;\n", path,
                       fmt::join(command_names(app), " "), fmt::join(option_names(app), " "));
}

}  // namespace

std::string help_for(CLI::App& app, const std::vector<std::string>& words) {
  CLI::App* command = &app;
  std::string path;
  for (const std::string& word : words) {
    path += (path.empty() ? "" : " ") + command->get_name();
    const std::vector<std::string> names = command_names(*command);
    if (std::ranges::count(names, word) == 0)
      throw InputError(unknown("command", word, path, names));
    command = command->get_subcommand(word);
  }
  return command->get_formatter()->make_help(
      command, (path.empty() ? "" : path + " ") + command->get_name(), CLI::AppFormatMode::Normal);
}

std::string completion_script(CLI::App& app, const std::string& shell) {
  if (shell != "bash" && shell != "zsh")
    throw InputError("there is completion for bash and zsh, but not for " + quoted_excerpt(shell));
  std::string cases;
  add_cases(app, "", cases);
  return fmt::format(
      R"sh({}_driftlock() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} commands options
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  [[ $word == -* ]] && commands=$options
  COMPREPLY=($(compgen -W "$commands" -- "$word"))
}}
complete -o default -F _driftlock driftlock
)sh",
      shell == "zsh" ? "autoload -U bashcompinit && bashcompinit\n" : "", cases);
}

std::string misspelling_in(CLI::App& app, const std::vector<std::string>& words) {
  CLI::App* command = &app;
  std::string path = app.get_name();
  for (const std::string& word : words) {
    if (word.starts_with("--")) {
      const std::string name = word.substr(0, word.find('='));
      const std::vector<std::string> names = option_names(*command);
      if (std::ranges::count(names, name) == 0) return unknown("option", name, path, names);
    } else if (const std::vector<std::string> names = command_names(*command);
               !names.empty() && !word.starts_with('-')) {
      if (std::ranges::count(names, word) == 0) return unknown("command", word, path, names);
      command = command->get_subcommand(word);
      path += " " + word;
    }
  }
  return {};
}

}  // namespace driftlock::cli

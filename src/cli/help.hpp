#pragma once

// Help for someone who does not know the commands and options by heart.

#include <CLI/CLI.hpp>

namespace driftlock::cli {

/// The help of the command that `words` name, or of the program.
std::string help_for(CLI::App& app, const std::vector<std::string>& words);

/// A script that makes bash or zsh complete commands and options. Throws InputError.
std::string completion_script(CLI::App& app, const std::string& shell);

/// The message for the first of `words` that is no command or option, with a guess. Empty if all
/// of them are known.
std::string misspelling_in(CLI::App& app, const std::vector<std::string>& words);

}  // namespace driftlock::cli

#pragma once

#include "src/checker/program/compile.hpp"

namespace driftlock::checker {

/// Gives each source the macros and headers that a build compiles it with, from that build's
/// compile_commands.json, and returns the cards that it builds for. If there are `cmake_targets`,
/// only their commands count, and a source that none of them compiles takes the first one's flags.
/// Throws InputError.
std::vector<std::string> take_compile_commands(const std::filesystem::path& path,
                                               const std::vector<std::string>& cmake_targets,
                                               ProgramSources& sources);

}  // namespace driftlock::checker

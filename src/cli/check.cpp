// The check command.

#include <driftlock/checker/check.hpp>
#include "src/base/text.hpp"
#include "src/cli/command.hpp"

namespace driftlock::cli {

void declare_check(Command& program, const std::string& own_name,
                   const std::vector<std::string>& arguments) {
  const auto request = std::make_shared<checker::Request>();
  const auto widths = std::make_shared<std::vector<std::string>>();
  request->program = own_name;
  request->arguments = arguments;
  // clang-format off
  program.add_command("check", "Compile and run a CUDA or HIP program without a GPU, and report its hazards")
      .examples({"check my.cu", "check main.cpp kernels.hip -I include -- input.dat"})
      .reads("FILE", request->files, "Its sources. What follows -- goes to the program").required()
      .option("--warp", *widths, "32|64", "Lanes per warp; may be repeated (default: 32 for CUDA, both for HIP)")
      .option("--arch", request->architectures, "CARD", "Such as sm_90 or gfx90a; may be repeated (default: each that takes another branch)")
      .number("--seed", request->seed, "The first schedule's seed (default 1)")
      .number("--schedules", request->schedules, "Runs at each width (default 4, or 1 with --seed)")
      .option("-I", request->include_folders, "FOLDER", "Look for headers here too")
      .option("-D", request->definitions, "NAME[=VALUE]", "Define a macro")
      .reads("--compile-commands", request->compile_commands, "Take each source's macros and headers from this compile_commands.json")
      .option("--target", request->cmake_targets, "NAME", "The CMake target whose commands those are; may be repeated")
      .option("-l,--link", request->libraries, "LIBRARY", "Link a host library, by name or path")
      .option("--language", request->language, "cuda|hip", "Default: hip for .hip files and for users of HIP's headers")
      .option("--std", request->standard, "NAME", "The C++ standard (default c++20, or c++17 if only that compiles)")
      .option("--compiler", request->compiler, "PROGRAM", "A g++ or clang++ (default: the first on the path)")
      .reads("--stdin", request->input, "The program's standard input (default: none)")
      .number("--max-steps", request->max_steps, "Basic blocks without a thread finishing that count as endless (default 2000000000)")
      .number("--timeout", request->timeout, "Seconds that one run may take (default 300)")
      .findings(request->suppressions)
      // clang-format on
      .runs([request, widths](Outputs& outputs) {
        // The call refuses a width of 0, and names those that it takes.
        for (const std::string& width : *widths)
          request->warp_sizes.push_back(parse_number<unsigned>(width).value_or(0));
        return checker::check(*request, outputs.listener());
      });
}

}  // namespace driftlock::cli

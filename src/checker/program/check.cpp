#include <driftlock/checker/check.hpp>

#include <driftlock/base/errors.hpp>
#include "src/base/team.hpp"
#include "src/checker/program/compile_commands.hpp"
#include "src/checker/program/runs.hpp"

namespace driftlock::checker {
namespace {

constexpr int kDefaultSchedules = 4;

void refuse_bad_options(const Request& request) {
  if (request.files.empty()) throw InputError("there is no source file to check");
  for (const unsigned width : request.warp_sizes) {
    if (width != 32 && width != 64) throw InputError("--warp must be 32 or 64");
  }
  if (!request.cmake_targets.empty() && request.compile_commands.empty())
    throw InputError("--target needs --compile-commands");
  if (request.max_steps == 0) throw InputError("--max-steps must be at least 1");
  if (!request.input.empty() && !std::filesystem::is_regular_file(request.input))
    throw InputError("--stdin: " + request.input +
                     " is not a file, which each run could read anew");
}

/// The part of a call that is known before the program is built.
ProgramCall call_of(const Request& request) {
  ProgramCall call;
  call.arguments = request.arguments;
  call.timeout_seconds = timeout_of(request.timeout, call.timeout_seconds);
  call.request.max_steps = request.max_steps.value_or(call.request.max_steps);
  if (!request.input.empty()) call.input = request.input;
  return call;
}

ProgramSources sources_of(const Request& request) {
  ProgramSources sources{request.files, request.include_folders, request.definitions,
                         request.libraries};
  sources.compiler = request.compiler;
  sources.standard = request.standard;
  if (!request.standard.empty() && (request.standard < "c++17" || request.standard > "c++2z")) {
    throw InputError("--std must be c++17 or later, such as c++20");
  }
  if (request.language.empty()) return sources;
  if (request.language != "cuda" && request.language != "hip")
    throw InputError("--language must be cuda or hip");
  sources.language = request.language == "hip" ? Language::kHip : Language::kCuda;
  return sources;
}

/// HIP may be built for NVIDIA's cards too, so those of a build that do not suit are passed over.
std::vector<std::string> cards_for(Language language, std::vector<std::string> cards,
                                   bool were_named) {
  std::erase_if(cards, [&](const std::string& card) {
    return !were_named && card.starts_with("gfx") != (language == Language::kHip);
  });
  for (std::string& card : cards) card = architecture_named(card, language);
  return cards;
}

}  // namespace

report::Result check(const Request& request, report::Listener listener) {
  report::Report report("check", std::move(listener));
  refuse_bad_options(request);
  const int schedules = schedules_of(request.schedules, request.seed ? 1 : kDefaultSchedules);
  ProgramCall call = call_of(request);
  Runs runs(request, report);

  ProgramSources sources = sources_of(request);
  std::vector<std::string> cards = request.architectures;
  if (!request.compile_commands.empty()) {
    const auto built_for =
        take_compile_commands(request.compile_commands, request.cmake_targets, sources);
    if (cards.empty()) cards = built_for;
  }
  ProgramBuilder builder(sources, /*processes=*/Team(0).size());
  call.request.is_hip = builder.language() == Language::kHip;
  call.request.report_folder = builder.folder() / "reports";
  report.json()["language"] = call.request.is_hip ? "hip" : "cuda";
  std::vector<unsigned> widths = request.warp_sizes;
  if (widths.empty()) widths = call.request.is_hip ? std::vector{32U, 64U} : std::vector{32U};
  cards = cards_for(builder.language(), cards, !request.architectures.empty());

  unsigned last_width = 0;
  for (const Target& target : targets_of(builder.language(), widths, cards)) {
    const bool is_further = std::exchange(last_width, target.warp_size) == target.warp_size;
    try {
      const auto executable = builder.build(target);
      if (!executable) continue;
      call.executable = *executable;
      call.request.warp_size = target.warp_size;
      call.request.capability = target.capability();
      runs.begin(target, is_further);
      for (int schedule = 0; schedule < schedules; ++schedule) {
        call.request.seed = request.seed.value_or(1) + schedule;
        if (!runs.run(call)) break;
      }
    } catch (const InputError& error) {
      if (!is_further) throw;
      runs.give_up(target, error.what());
    }
  }
  return runs.conclude();
}

}  // namespace driftlock::checker

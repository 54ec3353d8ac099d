// The qa command.

#include <driftlock/harness/qa/score_files.hpp>
#include "src/cli/command.hpp"
#include "src/reco/setup.hpp"

namespace driftlock::cli {
namespace {

std::optional<DetectorSettings> detector_to_score(const reco::SetupOptions& options) {
  if (options.detector.empty() && options.geometry.empty() && options.overrides.empty())
    return std::nullopt;
  const reco::Configuration given = reco::configuration_of({}, {.overrides = options.overrides});
  for (const SettingDescription& each : given.describe()) {
    if (each.group != "detector" && given.was_chosen(each.key))
      throw InputError("--set: qa takes only the settings of the group detector, not " + each.key);
  }
  return reco::detector_of(options);
}

}  // namespace

void declare_qa(Command& program) {
  const auto request = std::make_shared<harness::QaRequest>();
  const auto setup = std::make_shared<reco::SetupOptions>();
  // clang-format off
  program.add_command("qa", "Score clusters and tracks against truth")
      .examples({"qa tracks.h5 --html qa.html --require 'tracks.efficiency>=0.99'"})
      .reads_frame("INPUT", request->input, "The output of reco, clusters in O2's event.N.dump, or any program's tracks as CSV").required()
      .reads_frame("--clusters", request->clusters, "The clusters that the tracks refer to, if INPUT is CSV")
      .reads("--truth", request->truth, "A simulated timeframe file, or particles as CSV")
      .reads("--truth-hits", request->truth_hits, "The particles' row crossings, if --truth is CSV")
      .reads("--overlay", request->overlay, "A second run to show beside it: the output of reco, or of qa --json")
      .option("--match", request->match, "HOW", "Match tracks to particles by position (the default) or by labels")
      .option("--require", request->requirements, "TEXT", "Exit with 1 unless it holds, as 'tracks.efficiency>=0.99'; may be repeated")
      .detector(setup->detector, setup->geometry)
      .option("--set", setup->overrides, "TEXT", "The settings of the group detector, for tables that do not tell it")
      .page(display::Page::kQa, "Also write the figures and their plots as a page")
      .threads(request->threads).verdict()
      // clang-format on
      .runs([request, setup](Outputs& outputs) {
        request->detector = detector_to_score(*setup);
        request->plots = !outputs.options().json.empty() || !outputs.options().html.empty();
        return harness::score_files(*request, outputs.listener());
      });
}

}  // namespace driftlock::cli

// The qa command.

#include <driftlock/harness/qa/score_files.hpp>
#include "src/cli/command.hpp"

namespace driftlock::cli {

void declare_qa(Command& program) {
  const auto request = std::make_shared<harness::QaRequest>();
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
      .page(display::Page::kQa, "Also write the figures and their plots as a page")
      .threads(request->threads).verdict()
      // clang-format on
      .runs([request](Outputs& outputs) {
        request->plots = !outputs.options().json.empty() || !outputs.options().html.empty();
        return harness::score_files(*request, outputs.listener());
      });
}

}  // namespace driftlock::cli

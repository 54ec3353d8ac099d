// The compare command.

#include <driftlock/verify/compare.hpp>
#include "src/cli/command.hpp"

namespace driftlock::cli {

void declare_compare(Command& program) {
  const auto request = std::make_shared<verify::CompareRequest>();
  // clang-format off
  program.add_command("compare", "Compare what two files hold")
      .examples({"compare a.h5 b.h5", "compare tracks.h5 their_tracks.csv --clusters-b their_clusters.csv"})
      .reads_frame("A", request->a, "A timeframe file, raw pages, O2's event.N.dump, or any program's digits, clusters or tracks as CSV or HDF5").required()
      .reads_frame("B", request->b, "Another").required()
      .reads("--clusters-a", request->clusters_a, "The clusters that A's tracks name, if it has only tracks")
      .reads("--clusters-b", request->clusters_b, "The same for B")
      .option("--table", request->table, "NAME", "What tracks as CSV are: tracks, sector-tracks or local-tracks (default: by their columns)")
      .option("--only", request->only, "LIST", "Only these stages, or digits, truth or conditions (default: all)")
      .tolerance(request->tolerance).verdict()
      .runs([request](Outputs& outputs) { return compare_files(*request, outputs.listener()); });
  // clang-format on
}

}  // namespace driftlock::cli

#include "src/harness/result_tables.hpp"

#include <driftlock/core/stages.hpp>
#include "src/io/csv/csv_tables.hpp"

namespace driftlock::harness {
namespace {

// Order and range are for a comparison to find. These checks only make the tables safe to read.

template <class T>
std::vector<io::Table> readable_tables(const T& product, bool /*with_trace*/) {
  return io::tables_of(product);
}

/// No stage gives raw pages.
std::vector<io::Table> readable_tables(const Pages& /*pages*/, bool /*with_trace*/) { return {}; }

std::vector<io::Table> readable_tables(const Digits& digits, bool /*with_trace*/) {
  check_layout(digits);
  return {io::table_of(digits)};
}

std::vector<io::Table> readable_tables(const Clusters& clusters, bool with_trace) {
  check_starts("the clusters' row index", clusters.row_start, kGlobalRows, clusters.size());
  if (clusters.labels.present()) {
    check_starts("the clusters' label index", clusters.labels.start, clusters.size(),
                 clusters.labels.value.size());
  }
  if (!with_trace) return {io::table_of(clusters)};
  check_layout(*clusters.peaks);
  return {io::table_of(*clusters.peaks), io::table_of(clusters)};
}

std::vector<io::Table> readable_tables(const SectorTracks& tracks, bool with_trace) {
  validate(tracks, kNoIndex);
  std::vector<io::Table> tables;
  if (with_trace) {
    if (tracks.trace->link_up.size() != tracks.trace->link_down.size()) {
      throw InputError("the trace has unequal numbers of up and down links");
    }
    tables = io::tables_of(*tracks.trace);
  }
  tables.push_back(io::table_of(tracks));
  return tables;
}

std::vector<io::Table> readable_tables(const MergedTracks& tracks, bool /*with_trace*/) {
  check_layout(tracks);
  return io::tables_of(tracks);
}

}  // namespace

bool has_trace(Stage stage, const Frame& frame) {
  return (stage == Stage::kClustering && frame.clusters->host().peaks) ||
         (stage == Stage::kTracking && frame.sector_tracks->host().trace);
}

std::vector<io::Table> result_tables(Stage stage, const Frame& frame, bool with_trace) {
  return visit_slot(
      row_of(stage).gives,
      [=](const auto& product) { return readable_tables(product->host(), with_trace); }, frame);
}

void dump_stage(Stage stage, const Frame& frame, std::ostream& out) {
  for (const io::Table& table : result_tables(stage, frame, has_trace(stage, frame))) {
    out << "# " << name_of(stage) << ": " << table.name << ", " << table.size << " records\n";
    io::write_csv(table, out);
  }
}

}  // namespace driftlock::harness

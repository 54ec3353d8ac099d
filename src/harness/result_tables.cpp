#include "src/harness/result_tables.hpp"

#include <driftlock/core/stages.hpp>
#include "src/io/between_tables.hpp"
#include "src/io/csv/csv_tables.hpp"

namespace driftlock::harness {
namespace {

// Order and range are for a comparison to find. These checks only make the tables safe to read.

template <class T>
std::vector<io::Table> readable_tables(const T& product) {
  if constexpr (requires { io::tables_of(product); }) return io::tables_of(product);
  return {};  // No stage gives raw pages, and the data between substages does not come here.
}

std::vector<io::Table> readable_tables(const Digits& digits) {
  check_layout(digits);
  return {io::table_of(digits)};
}

std::vector<io::Table> readable_tables(const Clusters& clusters) {
  check_starts("the clusters' row index", clusters.row_start, kGlobalRows, clusters.size());
  if (clusters.labels.present()) {
    check_starts("the clusters' label index", clusters.labels.start, clusters.size(),
                 clusters.labels.value.size());
  }
  return {io::table_of(clusters)};
}

std::vector<io::Table> readable_tables(const SectorTracks& tracks) {
  validate(tracks, kNoIndex, DetectorShape());  // That has every sector for which there is room.
  return {io::table_of(tracks)};
}

std::vector<io::Table> readable_tables(const MergedTracks& tracks) {
  check_layout(tracks);
  return io::tables_of(tracks);
}

}  // namespace

bool has_scores(Stage stage, const Frame& frame) {
  return row_of(stage).gives == Slot::kClusters && frame.clusters->host().peaks;
}

std::vector<io::Table> result_tables(Stage stage, const Frame& frame, bool with_scores) {
  const Slot slot = row_of(stage).gives;
  if (kBetweenSubstages.has(slot)) return {io::between_table(slot, frame)};
  std::vector<io::Table> tables = visit_slot(
      slot, [](const auto& product) { return readable_tables(product->host()); }, frame);
  if (with_scores) {
    check_layout(*frame.clusters->host().peaks);
    tables.insert(tables.begin(), io::table_of(*frame.clusters->host().peaks));
  }
  return tables;
}

std::vector<Stage> traced_substages(Stage stage, const Frame& frame) {
  std::vector<Stage> substages = substages_of(stage);
  std::erase_if(substages, [&](Stage substage) {
    const Slot slot = row_of(substage).gives;
    return !kBetweenSubstages.has(slot) || !filled_slots(frame).has(slot);
  });
  return substages;
}

std::vector<io::Table> traced_tables(Stage stage, const std::vector<Stage>& substages,
                                     const Frame& frame, bool with_scores) {
  std::vector<io::Table> tables;
  tables.reserve(substages.size());
  for (const Stage substage : substages)
    tables.push_back(io::between_table(row_of(substage).gives, frame));
  std::ranges::move(result_tables(stage, frame, with_scores), std::back_inserter(tables));
  return tables;
}

void dump_stage(Stage stage, Frame frame, std::ostream& out) {
  expose_trace(stage, frame);
  for (const io::Table& table :
       traced_tables(stage, traced_substages(stage, frame), frame, has_scores(stage, frame))) {
    out << "# " << name_of(stage) << ": " << table.name << ", " << table.size << " records\n";
    io::write_csv(table, out);
  }
}

}  // namespace driftlock::harness

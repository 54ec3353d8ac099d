#include <driftlock/core/stages.hpp>

#include "src/base/text.hpp"
#include "src/core/knowledge.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock {
namespace {

using reco::Step;

void require_tracks_to_keep(const Frame& frame) {
  if (!frame.tracks && frame.conditions.settings.compress.reject == kRejectUnclaimed) {
    throw InputError(
        "compress.reject=2 keeps only clusters on tracks, and there are no merged tracks");
  }
}

void compress_frame(Backend& backend, Frame& frame) {
  require_tracks_to_keep(frame);
  frame.compressed =
      backend.compress(*frame.clusters, frame.tracks.value_or(MergedTracks{}), frame.conditions);
}

template <Stage kSubstage>
void call_substage(Backend& backend, Frame& frame) {
  backend.run_substage(kSubstage, frame);
}

// clang-format off
constexpr auto kStageTable = std::to_array<StageRow>({
  {.stage = Stage::kUnpacking, .name = "unpacking", .report_key = "unpacking",
   .step = Step::kClustering,
   .needs = {Slot::kPages}, .gives = Slot::kDigits,
   .setting_groups = "raw",
   .call = [](Backend& b, Frame& f) { f.digits = b.unpack(*f.pages, f.conditions); }},

  {.stage = Stage::kClustering, .name = "clustering", .report_key = "clustering",
   .step = Step::kClustering, .is_main = true,
   .needs = {Slot::kDigits}, .gives = Slot::kClusters,
   .setting_groups = "cluster nn",
   .stores_settings_with = {Slot::kClusters, Slot::kCompressed, Slot::kEncoded},
   .prerequisite = Prerequisite::kCalibration,
   .call = [](Backend& b, Frame& f) { f.clusters = b.cluster(*f.digits, f.conditions); }},

  {.stage = Stage::kTracking, .name = "tracking", .report_key = "tracking",
   .step = Step::kTracking, .is_main = true,
   .needs = {Slot::kClusters}, .gives = Slot::kSectorTracks,
   .setting_groups = "link follow track error time select extend",
   .stores_settings_with = {Slot::kSectorTracks, Slot::kTracks},
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = [](Backend& b, Frame& f) { f.sector_tracks = b.track(*f.clusters, f.conditions); }},

  {.stage = Stage::kSectorOutput, .name = "sector-output", .report_key = "sector_output",
   .step = Step::kTracking,
   .needs = {Slot::kClusters, Slot::kSectorTracks}, .gives = Slot::kSectorOutput,
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = [](Backend& b, Frame& f) {
     f.sector_output = b.write_sectors(*f.clusters, *f.sector_tracks, f.conditions, nullptr);
   }},

  {.stage = Stage::kMerging, .name = "merging", .report_key = "merging",
   .step = Step::kMerging, .is_main = true,
   .needs = {Slot::kClusters, Slot::kSectorTracks}, .gives = Slot::kTracks,
   .setting_groups = "merge fit tube dedx",
   .stores_settings_with = {Slot::kTracks},
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = [](Backend& b, Frame& f) { f.tracks = b.merge(*f.clusters, *f.sector_tracks, f.conditions); }},

  // A compressed stream records the field and the read-out mode, even if there are no tracks.
  {.stage = Stage::kCompression, .name = "compression", .report_key = "compression",
   .step = Step::kCompression, .is_main = true,
   .needs = {Slot::kClusters}, .may_read = {Slot::kTracks}, .gives = Slot::kCompressed,
   .setting_groups = "compress",
   .stores_settings_with = {Slot::kCompressed, Slot::kEncoded},
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = compress_frame},

  {.stage = Stage::kEncoding, .name = "encoding", .report_key = "entropy_coding",
   .step = Step::kCompression,
   .needs = {Slot::kCompressed}, .gives = Slot::kEncoded,
   .call = [](Backend& b, Frame& f) { f.encoded = b.encode(*f.compressed); }},

  {.stage = Stage::kDecoding, .name = "decoding", .report_key = "entropy_decoding",
   .step = Step::kDecompression,
   .needs = {Slot::kEncoded}, .gives = Slot::kDecoded,
   .call = [](Backend& b, Frame& f) { f.decoded = b.decode(*f.encoded); }},

  // Columns that were never entropy-coded can be decompressed as they are.
  {.stage = Stage::kDecompression, .name = "decompression", .report_key = "decompression",
   .step = Step::kDecompression, .is_main = true,
   .needs = {Slot::kDecoded}, .may_read = {Slot::kCompressed}, .gives = Slot::kDecompressed,
   .setting_groups = "decode",
   .stores_settings_with = {Slot::kClusters, Slot::kCompressed, Slot::kEncoded},
   .call = [](Backend& b, Frame& f) {
     f.decompressed = b.decompress(f.decoded ? *f.decoded : *f.compressed, f.conditions);
   }},
});

constexpr auto kSubstageTable = std::to_array<StageRow>({
  {.stage = Stage::kPeakFinder, .name = "peak-finder", .report_key = "peak_finder",
   .step = Step::kClustering, .part_of = Stage::kClustering,
   .needs = {Slot::kDigits}, .gives = Slot::kPeakCells,
   .setting_groups = "cluster",
   .stores_settings_with = {Slot::kPeakCells},
   .prerequisite = Prerequisite::kCalibration,
   .call = call_substage<Stage::kPeakFinder>},

  {.stage = Stage::kClusterBuilder, .name = "cluster-builder", .report_key = "cluster_builder",
   .step = Step::kClustering, .part_of = Stage::kClustering,
   .needs = {Slot::kDigits, Slot::kPeakCells}, .gives = Slot::kClusters,
   .setting_groups = "cluster nn",
   .prerequisite = Prerequisite::kCalibration,
   .call = call_substage<Stage::kClusterBuilder>},

  {.stage = Stage::kLinkFinder, .name = "link-finder", .report_key = "link_finder",
   .step = Step::kTracking, .part_of = Stage::kTracking,
   .needs = {Slot::kClusters}, .gives = Slot::kLinks,
   .setting_groups = "link",
   .stores_settings_with = {Slot::kLinks, Slot::kTracklets, Slot::kLocalTracks},
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = call_substage<Stage::kLinkFinder>},

  {.stage = Stage::kTrackletConstructor, .name = "tracklet-constructor", .report_key = "tracklet_constructor",
   .step = Step::kTracking, .part_of = Stage::kTracking,
   .needs = {Slot::kClusters, Slot::kLinks}, .gives = Slot::kTracklets,
   .setting_groups = "follow track error time",
   .stores_settings_with = {Slot::kTracklets, Slot::kLocalTracks},
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = call_substage<Stage::kTrackletConstructor>},

  {.stage = Stage::kTrackletSelector, .name = "tracklet-selector", .report_key = "tracklet_selector",
   .step = Step::kTracking, .part_of = Stage::kTracking,
   .needs = {Slot::kClusters, Slot::kTracklets}, .gives = Slot::kLocalTracks,
   .setting_groups = "follow select",
   .stores_settings_with = {Slot::kLocalTracks},
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = call_substage<Stage::kTrackletSelector>},

  {.stage = Stage::kTrackExtrapolator, .name = "track-extrapolator", .report_key = "track_extrapolator",
   .step = Step::kTracking, .part_of = Stage::kTracking,
   .needs = {Slot::kClusters, Slot::kLocalTracks}, .gives = Slot::kSectorTracks,
   .setting_groups = "follow error extend",
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = call_substage<Stage::kTrackExtrapolator>},

  {.stage = Stage::kClusterRejector, .name = "cluster-rejector", .report_key = "cluster_rejector",
   .step = Step::kCompression, .part_of = Stage::kCompression,
   .needs = {Slot::kClusters}, .may_read = {Slot::kTracks}, .gives = Slot::kDropped,
   .setting_groups = "compress",
   .stores_settings_with = {Slot::kDropped, Slot::kChains},
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = [](Backend& b, Frame& f) {
     require_tracks_to_keep(f);
     b.run_substage(Stage::kClusterRejector, f);
   }},

  {.stage = Stage::kChainBuilder, .name = "chain-builder", .report_key = "chain_builder",
   .step = Step::kCompression, .part_of = Stage::kCompression,
   .needs = {Slot::kClusters, Slot::kDropped}, .may_read = {Slot::kTracks}, .gives = Slot::kChains,
   .setting_groups = "compress",
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = call_substage<Stage::kChainBuilder>},

  {.stage = Stage::kColumnWriter, .name = "column-writer", .report_key = "column_writer",
   .step = Step::kCompression, .part_of = Stage::kCompression,
   .needs = {Slot::kClusters, Slot::kDropped, Slot::kChains}, .gives = Slot::kCompressed,
   .setting_groups = "compress",
   .prerequisite = Prerequisite::kCalibrationAndRun,
   .call = call_substage<Stage::kColumnWriter>},
});
// clang-format on

struct SlotRow {
  const char* name;
  reco::Data data;
};

/// In the order of Slot.
constexpr auto kSlotTable =
    std::to_array<SlotRow>({{"raw pages", reco::Data::kDigits},
                            {"digits", reco::Data::kDigits},
                            {"clusters", reco::Data::kClusters},
                            {"sector tracks", reco::Data::kSectorTracks},
                            {"sector buffers", reco::Data::kSectorTracks},
                            {"tracks", reco::Data::kTracks},
                            {"compressed clusters", reco::Data::kCompressed},
                            {"compressed clusters", reco::Data::kCompressed},
                            {"compressed clusters", reco::Data::kCompressed},
                            {"clusters", reco::Data::kClusters},
                            {"peak cells", reco::Data::kClusters},
                            {"links", reco::Data::kSectorTracks},
                            {"tracklets", reco::Data::kSectorTracks},
                            {"local tracks", reco::Data::kSectorTracks},
                            {"flags of dropped clusters", reco::Data::kCompressed},
                            {"chains", reco::Data::kCompressed}});

/// The rows of both tables, with each stage after its substages.
const std::vector<const StageRow*>& all_rows() {
  static const std::vector<const StageRow*> rows = [] {
    std::vector<const StageRow*> by_stage(kStageTable.size() + kSubstageTable.size());
    for (const auto table : {stage_table(), substage_table()}) {
      for (const StageRow& row : table) by_stage.at(static_cast<std::size_t>(row.stage)) = &row;
    }
    return by_stage;
  }();
  return rows;
}

void drop(Slot slot, Frame& frame) {
  visit_slot(
      slot, [](auto& product) { product.reset(); }, frame);
}

/// An optional input stands in for a needed one that holds the same kind of data.
bool has_input(const StageRow& row, Slot needed, Slots filled) {
  for (const Slot other : row.may_read) {
    if (filled.has(other) && data_in(other) == data_in(needed)) return true;
  }
  return filled.has(needed);
}

template <class T>
std::size_t record_count(const T& product) {
  return product.size();
}
std::size_t record_count(const Pages& pages) { return pages.samples(); }
std::size_t record_count(const SectorOutput& output) {
  std::size_t tracks = 0;
  for (const SectorBuffer& buffer : output.sectors()) tracks += buffer.header().tracks;
  return tracks;
}

}  // namespace

reco::Data data_in(Slot slot) { return kSlotTable.at(static_cast<std::size_t>(slot)).data; }

std::string_view name_of(Slot slot) { return kSlotTable.at(static_cast<std::size_t>(slot)).name; }

Slots filled_slots(const Frame& frame) {
  const auto is_filled = [](const auto& product) { return product.has_value(); };
  Slots filled;
  for (std::size_t i = 0; i < kSlotTable.size(); ++i) {
    if (visit_slot(static_cast<Slot>(i), is_filled, frame)) filled.insert(static_cast<Slot>(i));
  }
  return filled;
}

std::size_t records_in(Slot slot, const Frame& frame) {
  return visit_slot(
      slot, [](const auto& product) { return record_count(product->host()); }, frame);
}

std::span<const StageRow> stage_table() { return kStageTable; }

std::span<const StageRow> substage_table() { return kSubstageTable; }

const StageRow& row_of(Stage stage) { return *all_rows().at(static_cast<std::size_t>(stage)); }

Stage stage_called(std::string_view name) {
  std::vector<std::string_view> names;
  for (const StageRow* const row : all_rows()) {
    if (names.emplace_back(row->name) == name) return row->stage;
  }
  throw InputError(fmt::format("{} is no stage or substage; expected one of {}",
                               quoted_excerpt(name), fmt::join(names, ", ")));
}

Stage whole_of(Stage stage) { return row_of(stage).part_of.value_or(stage); }

std::vector<Stage> substages_of(Stage stage) {
  std::vector<Stage> substages;
  for (const StageRow& row : kSubstageTable) {
    if (row.part_of == stage) substages.push_back(row.stage);
  }
  return substages;
}

bool reads_group(const StageRow& row, std::string_view setting_group) {
  return std::ranges::count(split(row.setting_groups, ' '), setting_group) > 0;
}

std::string_view name_of(Stage stage) { return row_of(stage).name; }

const StageRow* reader_of(std::string_view setting_group) {
  for (const StageRow& row : kStageTable) {
    if (reads_group(row, setting_group)) return &row;
  }
  return nullptr;
}

std::vector<Stage> stages_from(Stage first) {
  std::vector<Stage> stages;
  for (const StageRow& row : kStageTable) {
    if (row.stage == first || !stages.empty()) stages.push_back(row.stage);
  }
  return stages;
}

std::vector<Stage> stages_of(reco::SetOf<Step> steps) {
  std::vector<Stage> stages;
  for (const Step step : steps) {
    for (const StageRow& row : kStageTable) {
      if (row.step == step) stages.push_back(row.stage);
    }
  }
  return stages;
}

reco::SetOf<Step> default_steps(const Frame& frame) {
  const bool starts_from_clusters = frame.clusters && !frame.digits && !frame.pages;
  reco::SetOf<Step> steps;
  for (const StageRow& row : kStageTable) {
    if (row.step != Step::kDecompression &&
        (row.step != Step::kClustering || !starts_from_clusters))
      steps.insert(row.step);
  }
  return steps;
}

void start_stage(Backend& backend, Stage stage, Frame& frame) {
  const StageRow& row = row_of(stage);
  require_conditions(frame.conditions, stage);
  const Slots filled = filled_slots(frame);
  for (const Slot needed : row.needs) {
    if (has_input(row, needed, filled)) continue;
    throw InputError(fmt::format("{} needs {}, and there are none", row.name, name_of(needed)));
  }
  row.call(backend, frame);
}

void drop_replaced_products(Stage stage, Frame& frame) {
  Slots stale{row_of(stage).gives};
  for (const StageRow* const row : all_rows()) {
    if (row->part_of == stage || row->needs.has_any_of(stale) || row->may_read.has_any_of(stale))
      stale.insert(row->gives);
  }
  for (const Slot slot : stale) drop(slot, frame);
}

void keep_only(Slots kept, Frame& frame) {
  for (const Slot slot : filled_slots(frame)) {
    if (!kept.has(slot)) drop(slot, frame);
  }
}

}  // namespace driftlock

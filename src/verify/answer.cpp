#include "src/verify/answer.hpp"
#include "src/harness/stand_in.hpp"

#include <driftlock/core/stages.hpp>
#include "src/harness/detector_checks.hpp"
#include "src/io/loose_tables.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace driftlock::verify {
namespace {

/// The same results with zeros in the columns that are named.
Frame without_columns(const Answer& answer, const std::set<std::string>& columns) {
  Frame results;
  if (answer.has(Stage::kClustering)) results.clusters = answer.frame.clusters;
  if (answer.has(Stage::kTracking)) results.sector_tracks = answer.frame.sector_tracks;
  if (answer.has(Stage::kMerging)) results.tracks = answer.frame.tracks;
  io::LooseTables tables = io::loose_tables_of(results);
  for (auto* table :
       {&tables.clusters, &tables.sector_tracks, &tables.tracks, &tables.attachment}) {
    if (!*table) continue;
    std::erase_if((*table)->fields, [&](const io::Field& field) {
      return columns.contains((*table)->name + '/' + field.name);
    });
  }
  Frame frame = answer.frame;
  io::take_loose_tables(tables, frame);
  return frame;
}

/// The tracks' positions by `group`, then by their clusters, and then by their parameters.
template <class Tracks, class Group>
std::vector<std::uint32_t> order_by_content(const Tracks& tracks, Group group) {
  using Bits = std::array<std::uint32_t, kStateNames.size()>;
  std::vector<std::uint32_t> order(tracks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::uint32_t a, std::uint32_t b) {
    if (group(a) != group(b)) return group(a) < group(b);
    if (!std::ranges::equal(tracks.clusters[a], tracks.clusters[b]))
      return std::ranges::lexicographical_compare(tracks.clusters[a], tracks.clusters[b]);
    return std::bit_cast<Bits>(tracks.records[a].state) <
           std::bit_cast<Bits>(tracks.records[b].state);
  });
  return order;
}

/// Ids are positions, so they follow their tracks.
SectorTracks sorted_by_content(const SectorTracks& given, bool has_ids,
                               const DetectorShape& shape) {
  validate(given, kNoIndex, shape);
  const auto sector_of = [&](std::uint32_t i) { return group_of(given.sector_start, i); };
  SectorTracks sorted{given.sector_start};
  std::map<std::uint32_t, std::uint32_t> new_id;  // By the id that a child would name it by.
  for (const std::uint32_t i : order_by_content(given, [&](std::uint32_t each) {
         return std::pair(sector_of(each), given.records[each].extrapolated);
       })) {
    const std::uint32_t high = sector_of(i) << kTrackIdBits;
    if (has_ids && given.records[i].extrapolated == 0)
      new_id[high | given.records[i].id] =
          high | (sorted.size() - given.sector_start[sector_of(i)]);
    sorted.records.push_back(given.records[i]);
    sorted.clusters.push_back(given.clusters[i]);
  }
  for (std::uint32_t i = 0; i < sorted.size(); ++i) {
    SectorTrack& track = sorted.records[i];
    const std::uint32_t high = track.extrapolated == 0 ? sector_of(i) << kTrackIdBits : 0;
    const auto found = new_id.find(high | track.id);
    track.id = found != new_id.end() ? found->second - high : kNoIndex;
  }
  return sorted;
}

/// Primary legs and claims name tracks by their positions, so they follow too.
MergedTracks sorted_by_content(const MergedTracks& given, bool has_primaries,
                               const DetectorShape& shape) {
  validate(given, shape);
  MergedTracks sorted{.attachment = given.attachment};
  std::vector<std::uint32_t> place(given.size());
  for (const std::uint32_t i : order_by_content(given, [](std::uint32_t /*any*/) { return 0; })) {
    place[i] = sorted.size();
    sorted.records.push_back(given.records[i]);
    sorted.clusters.push_back(given.clusters[i]);
    sorted.rejected.push_back(given.rejected[i]);
  }
  for (MergedTrack& track : sorted.records)
    track.primary = has_primaries ? place[track.primary] : 0;
  for (std::uint32_t& claim : sorted.attachment) {
    const std::uint32_t track = claiming_track(claim);
    if (track != kNoIndex) claim = (claim & ~kClaimTrackMask) | place[track];
  }
  return sorted;
}

/// Links and flags have a record for each cluster, even if none of them says anything.
bool has_made_anything(Slot slot, const Frame& frame) {
  if (slot == Slot::kLinks)
    return std::ranges::any_of(frame.links->host().up, [](ClusterId id) { return id != kNoIndex; });
  if (slot == Slot::kDropped) return std::ranges::count(frame.dropped->host().dropped, 1) > 0;
  return records_in(slot, frame) > 0;
}

Frame with_tracks_sorted(Stage stage, Frame frame, const std::set<std::string>& lacking) {
  if (stage == Stage::kTracking) {
    frame.sector_tracks =
        sorted_by_content(frame.sector_tracks->host(), !lacking.contains("sector_tracks/id"),
                          frame.conditions.detector());
  } else {
    frame.tracks = sorted_by_content(frame.tracks->host(), !lacking.contains("tracks/primary"),
                                     frame.conditions.detector());
  }
  return frame;
}

}  // namespace

Answer answer_of(Backend& backend, const std::vector<Stage>& stages, Frame input) {
  harness::require_detector_taken(backend, input.conditions.settings.detector);
  for (const Stage stage : stages) start_stage(backend, stage, input);
  backend.wait();
  Answer answer{std::move(input), stages};
  std::ranges::copy_if(backend.own_substages(), std::back_inserter(answer.own_substages),
                       [&](Stage substage) { return answer.has(whole_of(substage)); });
  return answer;
}

Answer of_whole_stage(Answer answer, const BackendFactory& make_reference) {
  if (answer.stages.empty() || !row_of(answer.stages.back()).part_of) return answer;
  const Stage own = answer.stages.back(), whole = whole_of(own);
  harness::validate_result(own, answer.frame);
  const std::unique_ptr<Backend> reference = make_reference();
  for (const Stage later : substages_of(whole)) {
    if (later <= own) continue;
    start_stage(*reference, later, answer.frame);
    answer.is_in_any_order = false;  // Sorting the tracks would set the trace aside.
  }
  attach_trace(whole, answer.frame);
  answer.stages = {whole};
  answer.own_substages = {own};
  return answer;
}

bool has_idle_substages(const Answer& answer, Frame expected) {
  for (const Stage substage : answer.own_substages) {
    expose_trace(whole_of(substage), expected);
    if (has_made_anything(row_of(substage).gives, expected)) return false;
  }
  return !answer.own_substages.empty();
}

std::vector<Stage> common_stages(const Answer& a, const Answer& b) {
  std::vector<Stage> stages = a.stages;
  std::erase_if(stages, [&](Stage stage) { return !b.has(stage); });
  return stages;
}

Comparison compare_answers(const Answer& a, const Answer& b, const Tolerance& tolerance) {
  std::set<std::string> lacking = a.lacking;
  lacking.insert(b.lacking.begin(), b.lacking.end());
  const Frame of_a = lacking.empty() ? a.frame : without_columns(a, lacking);
  const Frame of_b = lacking.empty() ? b.frame : without_columns(b, lacking);
  StageComparer comparer(tolerance);
  Comparison all;
  for (const Stage stage : common_stages(a, b)) {
    Comparison one = comparer.compare(stage, of_a, of_b);
    const bool has_tracks = stage == Stage::kTracking || stage == Stage::kMerging;
    if (has_tracks && is_finding(one.verdict) && (a.is_in_any_order || b.is_in_any_order) &&
        !comparer.tolerates(stage)) {
      one = comparer.compare(stage, with_tracks_sorted(stage, of_a, lacking),
                             with_tracks_sorted(stage, of_b, lacking));
      one.cause = "The tracks of both sides are numbered in the order of their clusters.";
    }
    std::erase_if(one.tables, [&](const TableComparison& table) {
      return table.table == "attachment" && lacking.contains("attachment/claim");
    });
    if (is_finding(one.verdict)) return one;
    all.name = one.name;
    all.verdict = std::max(all.verdict, one.verdict);
    all.tables.insert(all.tables.end(), one.tables.begin(), one.tables.end());
  }
  return all;
}

}  // namespace driftlock::verify

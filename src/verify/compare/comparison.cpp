#include "src/verify/compare/comparison.hpp"
#include "src/harness/result_tables.hpp"

#include <driftlock/base/errors.hpp>
#include "src/verify/compare/compression_cause.hpp"
#include "src/verify/compare/unordered.hpp"

#include <algorithm>

namespace driftlock::verify {
namespace {

using Tables = std::vector<io::Table>;

/// Partners among the clusters must be claimed in the same way, by partners among the tracks. What
/// a track without a partner claims has been counted with that track.
TableComparison match_attachment(const MergedTracks& a, const MergedTracks& b,
                                 ConstSpan<std::uint32_t> track_in_a,
                                 ConstSpan<std::uint32_t> cluster_in_a) {
  if (b.attachment.size() != (cluster_in_a.empty() ? a.attachment.size() : cluster_in_a.size()))
    throw InputError("the merged tracks do not have a claim for each cluster");
  std::vector<bool> has_partner(a.size());
  for (const std::uint32_t partner : track_in_a) {
    if (partner != kNoIndex) has_partner[partner] = true;
  }
  TableComparison table{"attachment", std::max(a.attachment.size(), b.attachment.size())};
  for (std::uint32_t j = 0; j < b.attachment.size(); ++j) {
    const std::uint32_t i = cluster_in_a.empty() ? j : cluster_in_a[j];
    if (i >= a.attachment.size()) continue;
    const std::uint32_t of_a = a.attachment[i], of_b = b.attachment[j];
    const std::uint32_t track_a = claiming_track(of_a), track_b = claiming_track(of_b);
    if (track_a < a.size() && !has_partner[track_a]) continue;
    const bool names_a_track = track_b < track_in_a.size();
    if (names_a_track && track_in_a[track_b] == kNoIndex) continue;
    if (of_a == (names_a_track ? (of_b - track_b) | track_in_a[track_b] : of_b)) continue;
    if (table.differing++ == 0)
      table.first = {i, "", "claim", std::to_string(of_a), std::to_string(of_b)};
  }
  return table;
}

/// Their tables would be a second copy of the largest product.
Comparison of_equal_outputs(const SectorOutput& output) {
  Comparison comparison{std::string(name_of(Stage::kSectorOutput)),
                        Verdict::kIdentical,
                        {{"output_headers", kSectors}, {"output_tracks"}, {"output_clusters"}}};
  for (const SectorBuffer& buffer : output.sectors()) {
    comparison.tables[1].records += buffer.header().tracks;
    comparison.tables[2].records += buffer.header().clusters;
  }
  return comparison;
}

/// A trace need not list its tracklets' hits.
void set_aside_lone_lists(Frame& a, Frame& b) {
  if (!a.tracklets || !b.tracklets ||
      a.tracklets->host().clusters.present() == b.tracklets->host().clusters.present())
    return;
  for (Frame* const side : {&a, &b})
    side->tracklets = TrackletList{side->tracklets->host().records, {}, {}};
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"skipped", "identical", "within tolerance", "within margins",
                                       "not checked", "worse", "differs", "failed"});
  return kNames[static_cast<std::size_t>(verdict)];
}

Comparison compare_tables(std::string_view name, const Tables& a, const Tables& b) {
  Comparison comparison{std::string(name), Verdict::kIdentical};
  for (std::size_t i = 0; i < a.size(); ++i)
    comparison.tables.push_back(compare_bitwise(a[i], b[i]));
  if (comparison.first_failure() != nullptr) comparison.verdict = Verdict::kDiffers;
  return comparison;
}

std::size_t Comparison::records() const {
  std::size_t sum = 0;
  for (const TableComparison& table : tables) sum += table.records;
  return sum;
}

const TableComparison* Comparison::first_failure() const {
  const auto failure = std::find_if(tables.begin(), tables.end(),
                                    [](const TableComparison& table) { return !table.passed(); });
  return failure != tables.end() ? &*failure : nullptr;
}

Verdict verdict_of(const std::vector<Comparison>& comparisons) {
  Verdict worst = Verdict::kSkipped;
  for (const Comparison& comparison : comparisons) worst = std::max(worst, comparison.verdict);
  return worst;
}

bool StageComparer::tolerates(Stage stage) const {
  return (stage == Stage::kClustering && (tolerance_.clusters || tolerance_.peaks)) ||
         (stage == Stage::kTracking && tolerance_.sector_tracks) ||
         (stage == Stage::kMerging && tolerance_.tracks);
}

Comparison StageComparer::compare(Stage stage, Frame a, Frame b) {
  if (stage == Stage::kSectorOutput && a.sector_output->host() == b.sector_output->host())
    return of_equal_outputs(a.sector_output->host());
  expose_trace(stage, a);
  expose_trace(stage, b);
  set_aside_lone_lists(a, b);
  std::vector<Stage> substages = harness::traced_substages(stage, a);
  if (substages != harness::traced_substages(stage, b)) substages.clear();
  const bool with_scores = harness::has_scores(stage, a) && harness::has_scores(stage, b);
  const Tables tables_a = harness::traced_tables(stage, substages, a, with_scores);
  const Tables tables_b = harness::traced_tables(stage, substages, b, with_scores);
  Comparison comparison = compare_tables(name_of(stage), tables_a, tables_b);
  if (const auto* const first = comparison.first_failure();
      first != nullptr && !substages.empty()) {
    const std::size_t table = first - comparison.tables.data();
    comparison.substage = name_of(substages_of(stage)[std::min(table, substages.size())]);
  }
  if (tolerates(stage) && (comparison.verdict != Verdict::kIdentical ||
                           has_nan(stage == Stage::kMerging ? tables_a.front() : tables_a.back())))
    match_within_tolerance(stage, a, b, comparison);
  const TableComparison* const failure = comparison.first_failure();
  for (std::size_t i = 0; failure != nullptr && i < tables_a.size(); ++i) {
    if (tables_a[i].name != failure->table) continue;
    comparison.neighbourhood =
        neighbourhood_of(stage, failure->first->record, a, tables_a[i], b, tables_b[i]);
  }
  if (failure != nullptr && row_of(stage).gives == Slot::kCompressed)
    comparison.cause = compression_cause(a, b);
  return comparison;
}

void StageComparer::match_within_tolerance(Stage stage, const Frame& a, const Frame& b,
                                           Comparison& comparison) {
  if (stage == Stage::kClustering) {
    match_clusters(a, b, comparison.tables);
  } else if (stage == Stage::kMerging) {
    const MergedTracks &of_a = a.tracks->host(), &of_b = b.tracks->host();
    const Matching tracks = match_tracks(io::tables_of(of_a)[0], io::tables_of(of_b)[0],
                                         *tolerance_.tracks, cluster_partner_in_a_);
    comparison.tables = {tracks.comparison,
                         match_attachment(of_a, of_b, tracks.partner_in_a, cluster_partner_in_a_)};
    comparison.tables[1].allowed_share = tolerance_.tracks->unmatched_share;
  } else {
    comparison.tables = {match(a.sector_tracks->host(), b.sector_tracks->host(),
                               *tolerance_.sector_tracks, cluster_partner_in_a_)
                             .comparison};
  }
  comparison.verdict =
      comparison.first_failure() == nullptr ? Verdict::kWithinTolerance : Verdict::kDiffers;
}

void StageComparer::match_clusters(const Frame& a, const Frame& b,
                                   std::vector<TableComparison>& tables) {
  const Clusters& of_a = a.clusters->host();
  const Clusters& of_b = b.clusters->host();
  Matching matching = match(of_a, of_b, tolerance_.clusters.value_or(TableTolerance{}));
  tables.clear();
  if (of_a.peaks && of_b.peaks) {
    const PeakMatching peaks =
        match(*of_a.peaks, *of_b.peaks, tolerance_.peaks.value_or(PeakTolerance{}),
              a.conditions.settings.nn);
    tables.push_back(peaks.comparison);
    excuse_clusters(matching, of_a, of_b, peaks.changed, a.conditions.settings.cluster);
  } else if (tolerance_.peaks && a.conditions.settings.nn.enabled) {
    throw InputError(
        "the tolerance is for the networks' scores too, which reco stores with nn.keepScores=true");
  }
  tables.push_back(matching.comparison);
  cluster_partner_in_a_ = std::move(matching.partner_in_a);
}

}  // namespace driftlock::verify

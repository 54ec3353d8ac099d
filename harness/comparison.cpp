#include <driftlock/harness/comparison.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/harness/unordered.hpp>

#include <algorithm>

namespace driftlock::harness {
namespace {

using Tables = std::vector<io::Table>;

Comparison compare_tables(std::string_view name, const Tables& a, const Tables& b) {
  Comparison comparison{std::string(name), Verdict::kIdentical};
  for (std::size_t i = 0; i < a.size(); ++i)
    comparison.tables.push_back(compare_bitwise(a[i], b[i]));
  if (comparison.first_failure() != nullptr) comparison.verdict = Verdict::kDiffers;
  return comparison;
}

/// Order and range are for the comparison to find; this only makes the tables safe to read.
io::Table readable_table(const Clusters& clusters) {
  check_starts("the clusters' row index", clusters.row_start, kGlobalRows, clusters.size());
  if (clusters.labels.present()) {
    check_starts("the clusters' label index", clusters.labels.start, clusters.size(),
                 clusters.labels.value.size());
  }
  return io::table_of(clusters);
}

Tables clustering_tables(const Clusters& clusters, bool with_peaks) {
  if (!with_peaks) return {readable_table(clusters)};
  check_layout(*clusters.peaks);
  return {io::table_of(*clusters.peaks), readable_table(clusters)};
}

bool has_trace(Stage stage, const Frame& frame) {
  return (stage == Stage::kClustering && frame.clusters->host().peaks) ||
         (stage == Stage::kTracking && frame.sector_tracks->host().trace);
}

Tables tracking_tables(const SectorTracks& tracks, bool with_trace) {
  validate(tracks, kNoIndex);
  Tables tables;
  if (with_trace) {
    if (tracks.trace->link_up.size() != tracks.trace->link_down.size()) {
      throw InputError("the trace has unequal numbers of up and down links");
    }
    tables = io::tables_of(*tracks.trace);
  }
  tables.push_back(io::table_of(tracks));
  return tables;
}

Tables result_tables(Stage stage, const Frame& frame, bool with_trace) {
  switch (stage) {
    case Stage::kUnpacking:
      check_layout(frame.digits->host());
      return {io::table_of(frame.digits->host())};
    case Stage::kClustering: return clustering_tables(frame.clusters->host(), with_trace);
    case Stage::kTracking: return tracking_tables(frame.sector_tracks->host(), with_trace);
    case Stage::kSectorOutput: return io::tables_of(frame.sector_output->host());
    case Stage::kMerging:
      check_layout(frame.tracks->host());
      return io::tables_of(frame.tracks->host());
    case Stage::kCompression: return io::tables_of(frame.compressed->host());
    case Stage::kEncoding: return io::tables_of(frame.encoded->host());
    case Stage::kDecoding: return io::tables_of(frame.decoded->host());
    case Stage::kDecompression: return {readable_table(frame.decompressed->host())};
  }
  return {};
}

Comparison only_in(std::string_view name, bool in_a) {
  return {std::string(name), Verdict::kSkipped, {}, in_a ? "only in A" : "only in B"};
}

/// Labels that only one side has are skipped, like a product that only one side has.
void set_aside_lone_labels(Product<Clusters>& a, Product<Clusters>& b,
                           std::vector<Comparison>& results) {
  const bool in_a = a.host().labels.present();
  if (in_a == b.host().labels.present()) return;
  const Clusters& labelled = (in_a ? a : b).host();
  (in_a ? a : b) = Clusters{labelled.row_start, labelled.records, {}, labelled.peaks};
  results.push_back(only_in("cluster labels", in_a));
}

void compare_digits(const Product<Digits>& a, const Product<Digits>& b, const Progress& progress,
                    std::vector<Comparison>& results) {
  TableComparison all{"digits"};
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    Digits of_a = digits_of_sectors(a, sector, sector + 1);
    Digits of_b = digits_of_sectors(b, sector, sector + 1);
    if (of_a.labels.present() != of_b.labels.present()) {
      if (sector == 0) results.push_back(only_in("digit labels", of_a.labels.present()));
      of_a.labels = of_b.labels = {};
    }
    const TableComparison some = compare_bitwise(io::table_of(of_a), io::table_of(of_b));
    if (some.first && !all.first) {
      all.first = some.first;
      all.first->record += all.records;
    }
    all.records += some.records;
    all.differing += some.differing;
    if (progress) progress(sector + 1, kSectors);
  }
  results.push_back({"digits", all.passed() ? Verdict::kIdentical : Verdict::kDiffers, {all}});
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

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 5> kNames{"skipped", "identical", "within tolerance",
                                                   "differs", "failed"};
  return kNames[static_cast<std::size_t>(verdict)];
}

Tables tables_of(Stage stage, const Frame& frame) {
  return result_tables(stage, frame, has_trace(stage, frame));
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

Comparison StageComparer::compare(Stage stage, const Frame& a, const Frame& b) {
  if (stage == Stage::kSectorOutput && a.sector_output->host() == b.sector_output->host())
    return of_equal_outputs(a.sector_output->host());
  const bool with_trace = has_trace(stage, a) && has_trace(stage, b);
  const Tables tables_a = result_tables(stage, a, with_trace);
  const Tables tables_b = result_tables(stage, b, with_trace);
  Comparison comparison = compare_tables(name_of(stage), tables_a, tables_b);
  if (comparison.verdict != Verdict::kIdentical && tolerates(stage))
    match_within_tolerance(stage, a, b, comparison);
  const TableComparison* const failure = comparison.first_failure();
  for (std::size_t i = 0; failure != nullptr && i < tables_a.size(); ++i) {
    if (tables_a[i].name != failure->table) continue;
    comparison.neighbourhood =
        neighbourhood_of(stage, failure->first->record, a, tables_a[i], b, tables_b[i]);
  }
  return comparison;
}

void StageComparer::match_within_tolerance(Stage stage, const Frame& a, const Frame& b,
                                           Comparison& comparison) {
  if (stage == Stage::kClustering) {
    match_clusters(a, b, comparison.tables);
  } else if (stage == Stage::kMerging) {
    comparison.tables = {match_tracks(io::tables_of(a.tracks->host())[0],
                                      io::tables_of(b.tracks->host())[0], *tolerance_.tracks,
                                      cluster_partner_in_a_)};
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

std::vector<Comparison> compare_frames(Frame a, Frame b, const Tolerance& tolerance,
                                       const Progress& progress) {
  std::vector<Comparison> results;
  const auto in_both = [&](auto product, std::string_view name) {
    const bool in_a = (a.*product).has_value();
    if (in_a == (b.*product).has_value()) return in_a;
    results.push_back(only_in(name, in_a));
    return false;
  };
  if (in_both(&Frame::truth, "truth")) {
    results.push_back(
        compare_tables("truth", io::tables_of(a.truth->host()), io::tables_of(b.truth->host())));
  }
  if (in_both(&Frame::digits, "digits")) compare_digits(*a.digits, *b.digits, progress, results);
  a.truth = b.truth = std::nullopt;
  a.digits = b.digits = std::nullopt;
  if (a.clusters && b.clusters) {
    set_aside_lone_labels(*a.clusters, *b.clusters, results);
    const bool in_a = has_trace(Stage::kClustering, a);
    if (in_a != has_trace(Stage::kClustering, b)) results.push_back(only_in("peaks", in_a));
  }

  StageComparer comparer(tolerance);
  bool inexact = false;
  const auto compare_stage = [&](auto product, Stage stage) {
    if (progress)
      progress(static_cast<std::size_t>(stage) - 1, static_cast<std::size_t>(Stage::kEncoding));
    if (!in_both(product, name_of(stage))) return;
    if (inexact && !comparer.tolerates(stage)) {
      results.push_back({std::string(name_of(stage)),
                         Verdict::kSkipped,
                         {},
                         "its inputs agree only within the tolerance"});
      return;
    }
    results.push_back(comparer.compare(stage, a, b));
    inexact |= results.back().verdict == Verdict::kWithinTolerance;
    a.*product = b.*product = std::nullopt;
  };
  compare_stage(&Frame::clusters, Stage::kClustering);
  compare_stage(&Frame::sector_tracks, Stage::kTracking);
  compare_stage(&Frame::sector_output, Stage::kSectorOutput);
  compare_stage(&Frame::tracks, Stage::kMerging);
  compare_stage(&Frame::compressed, Stage::kCompression);
  compare_stage(&Frame::encoded, Stage::kEncoding);

  // Truth travels along with every result, so agreeing on it alone would say nothing.
  const bool compared = std::any_of(results.begin(), results.end(), [](const Comparison& c) {
    return c.name != "truth" && c.verdict != Verdict::kSkipped;
  });
  if (!compared) throw InputError("they have no digits, clusters or later product in common");
  return results;
}

}  // namespace driftlock::harness

#include <driftlock/verify/compare.hpp>

#include <driftlock/core/stages.hpp>
#include "src/base/files/file_names.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/detector_checks.hpp"
#include "src/harness/loading.hpp"
#include "src/io/between_tables.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/o2/dump.hpp"
#include "src/verify/compare/comparison_report.hpp"
#include "src/verify/compare/unordered.hpp"

namespace driftlock::verify {
namespace {

using Side = std::variant<Frame, io::LooseTables>;

io::LooseTables tables_of(const Side& side) {
  const Frame* const frame = std::get_if<Frame>(&side);
  return frame != nullptr ? io::loose_tables_of(*frame) : std::get<io::LooseTables>(side);
}

bool has_tracks_as_csv(const Side& side, const std::string& path) {
  const auto* const tables = std::get_if<io::LooseTables>(&side);
  return tables != nullptr && (tables->sector_tracks || tables->tracks) && !io::is_hdf5(path);
}

bool is_sector_csv(const Side& side, const std::string& path) {
  return has_tracks_as_csv(side, path) && std::get<io::LooseTables>(side).sector_tracks;
}

Side open_side(const std::string& path, const std::string& clusters_path, const std::string& table,
               const std::string& other_side) {
  const auto detector = [&] { return harness::detector_of_file(other_side); };
  if (Frame frame; table == "local-tracks" && !io::is_hdf5(path) && clusters_path.empty()) {
    frame.conditions.settings.detector = detector();
    io::read_between(Slot::kLocalTracks, path, frame);
    frame.conditions.provenance = nothing_known();
    return frame;
  }
  if (!table.empty() && table != "tracks" && table != "sector-tracks" && table != "local-tracks")
    throw InputError("--table " + quoted_excerpt(table) +
                     ": expected tracks, sector-tracks or local-tracks");
  Side side = io::open_frame_or_tables(
      path, table.empty() ? std::nullopt : std::optional(table == "sector-tracks"), detector);
  if (Frame* const frame = std::get_if<Frame>(&side)) harness::decode_when_needed(*frame, path);
  if (clusters_path.empty()) return side;

  auto* const tracks = std::get_if<io::LooseTables>(&side);
  if (tracks == nullptr || tracks->clusters)
    throw InputError("--clusters-a and --clusters-b are for a side that has only tracks, unlike " +
                     path);
  const Side other = io::open_frame_or_tables(clusters_path, {}, detector);
  const io::LooseTables given = tables_of(other);
  if (!given.clusters) throw InputError(clusters_path + " holds no clusters");
  tracks->clusters = given.clusters;
  for (io::Field& field : tracks->clusters->fields)
    field = io::owned_field(field.name, field.values());
  tracks->ignored.insert(tracks->ignored.end(), given.ignored.begin(), given.ignored.end());
  return side;
}

bool is_stage(const std::string& name) {
  return std::ranges::count(stages_from(Stage::kClustering), name,
                            [](Stage stage) { return name_of(stage); }) > 0;
}

/// To give a file with one product, or another program's tables, is to ask for only those. A
/// timeframe file with several should have all that the other side has.
bool should_have_all(const Side& side) {
  const Frame* const f = std::get_if<Frame>(&side);
  return f != nullptr &&
         std::ranges::count(std::array{f->clusters.has_value(), f->sector_tracks.has_value(),
                                       f->tracks.has_value(), f->compressed.has_value()},
                            true) > 1;
}

/// CSV and raw pages have conditions only if a file beside them gives some.
bool has_conditions(const Frame& frame, const std::string& path) {
  return io::is_hdf5(path) || missing_conditions(frame.conditions) !=
                                  missing_conditions({.provenance = nothing_known()});
}

/// CSV without conditions is taken to be of the other side's detector. Throws InputError if each
/// side tells of another.
void share_detector(Frame& a, Frame& b, const CompareRequest& request) {
  const auto is_silent = [](const Frame& frame, const std::string& path) {
    return is_alice(frame.conditions.settings.detector) && !has_conditions(frame, path) &&
           !io::is_dump(path) && !io::is_named_as(io::Format::kPages, path);
  };
  DetectorSettings &of_a = a.conditions.settings.detector, &of_b = b.conditions.settings.detector;
  if (is_silent(a, request.a)) of_a = of_b;
  if (is_silent(b, request.b)) of_b = of_a;
  harness::require_one_detector("A", of_a, "B", of_b);
}

/// Throws InputError unless all the files that tell of a detector tell of the same.
void require_same_detectors(const CompareRequest& request) {
  std::optional<std::pair<std::string, DetectorSettings>> first;
  for (const std::string& path : {request.a, request.clusters_a, request.b, request.clusters_b}) {
    const auto detector = path.empty() ? std::nullopt : io::stated_detector(path);
    if (!detector) continue;
    if (!first) first.emplace(path, *detector);
    harness::require_one_detector(first->first, first->second, path, *detector);
  }
}

std::vector<Comparison> compare_sides(Side a, Side b, const Tolerance& tolerance,
                                      const CompareRequest& request, const report::Report& report) {
  if (a.index() != 0 || b.index() != 0)
    return compare_unordered(tables_of(a), tables_of(b), tolerance);
  const std::array is_held_to_all{should_have_all(a), should_have_all(b)};
  std::optional<Comparison> conditions;
  share_detector(std::get<Frame>(a), std::get<Frame>(b), request);
  if (has_conditions(std::get<Frame>(a), request.a) &&
      has_conditions(std::get<Frame>(b), request.b))
    conditions = compare_conditions(std::get<Frame>(a).conditions, std::get<Frame>(b).conditions);
  std::vector<Comparison> results =
      compare_frames(std::get<Frame>(std::move(a)), std::get<Frame>(std::move(b)), tolerance,
                     report.progress_of("comparing"));
  for (Comparison& result : results) {
    if (!is_stage(result.name) || !result.note.starts_with("only in ") ||
        !is_held_to_all[result.note.ends_with('A') ? 1 : 0])
      continue;
    result.verdict = Verdict::kUnchecked;
    result.note += "; --only can leave it out";
  }
  if (conditions) results.insert(results.begin(), *conditions);
  return results;
}

void restrict_to(const std::string& only, std::vector<Comparison>& results) {
  if (only.empty()) return;
  const std::vector<std::string_view> names = split(only, ',');
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(results, name, &Comparison::name);
    if (found == results.end() && !is_stage(std::string(name)) &&
        std::ranges::count(substage_table(), name, &StageRow::name) == 0 && name != "digits" &&
        name != "truth" && name != "conditions") {
      throw InputError(fmt::format("--only: {} is no stage, nor digits, truth or conditions",
                                   quoted_excerpt(name)));
    }
    if (found == results.end())
      results.push_back({std::string(name), Verdict::kUnchecked, {}, "neither side has it"});
  }
  for (Comparison& result : results) {
    const bool is_named = std::ranges::count(names, result.name) > 0;
    if (is_named && result.verdict == Verdict::kSkipped) result.verdict = Verdict::kUnchecked;
    if (!is_named && result.verdict != Verdict::kSkipped)
      result = {result.name, Verdict::kSkipped, {}, "not in --only"};
  }
}

void add_checks(const std::vector<Comparison>& results, report::Report& report) {
  bool has_compared = false;
  for (const Comparison& result : results) {
    report::Check check = check_of(result, "compare");
    if (is_finding(result.verdict)) check.details = text_of(result, "A", "B");
    // Truth and conditions travel along with every result, so agreeing on them alone says nothing.
    has_compared |= check.outcome == report::Check::Outcome::kPassed && result.name != "truth" &&
                    result.name != "conditions";
    report.checklist().add(std::move(check));
  }
  if (has_compared || is_finding(verdict_of(results))) return;
  report.checklist().cannot_check("compare", "anything",
                                  "the two have no digits, clusters or tracks in common");
}

}  // namespace

report::Result compare_files(const CompareRequest& request, report::Listener listener) {
  report::Report report("compare", std::move(listener));
  const Tolerance tolerance = read_tolerance(request.tolerance);
  Side a = open_side(request.a, request.clusters_a, request.table, request.b);
  Side b = open_side(request.b, request.clusters_b, request.table, request.a);
  require_same_detectors(request);
  const bool has_local_tracks =
      request.table == "local-tracks" && !(io::is_hdf5(request.a) && io::is_hdf5(request.b));
  if (!request.table.empty() && !has_local_tracks && !has_tracks_as_csv(a, request.a) &&
      !has_tracks_as_csv(b, request.b))
    throw InputError("--table tells what tracks as CSV are, and neither side has any");
  const bool is_guessed =
      request.table.empty() && (is_sector_csv(a, request.a) || is_sector_csv(b, request.b));
  auto results = in_context(request.a + " and " + request.b, [&] {
    return compare_sides(std::move(a), std::move(b), tolerance, request, report);
  });
  restrict_to(request.only, results);
  add_checks(results, report);
  std::size_t width = 15;
  for (const Comparison& result : results) width = std::max(width, result.name.size() + 1);
  for (const Comparison& result : results) {
    const std::string line = fmt::format("{:<{}}{:<18}{}", result.name, width,
                                         name_of(result.verdict), records_text(result));
    if (result.name == "columns") {
      report.print(line);  // A misspelt name must not go unseen.
    } else {
      report.say("{}", line);
    }
  }
  const auto first = std::ranges::find_if(
      results, [](const Comparison& result) { return is_finding(result.verdict); });
  if (first != results.end()) report.print("\nFirst disagreement:\n" + text_of(*first, "A", "B"));
  if (verdict_of(results) == Verdict::kDiffers && is_guessed)
    report.print(
        "CSV tracks with a sector and no leg were taken for sector tracks; --table tracks or "
        "--table local-tracks says otherwise.");
  report.json()["stages"] = to_json(results, "A", "B");
  return conclude(verdict_of(results), 0, report);
}

}  // namespace driftlock::verify

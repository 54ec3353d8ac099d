// The compare command.

#include <driftlock/cli/findings.hpp>
#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/harness/unordered.hpp>

namespace driftlock::cli {
namespace {

using Side = std::variant<Frame, io::LooseTables>;

io::LooseTables tables_of(const Side& side) {
  const Frame* const frame = std::get_if<Frame>(&side);
  return frame != nullptr ? io::loose_tables_of(*frame) : std::get<io::LooseTables>(side);
}

bool is_sector_csv(const Side& side, const std::string& path) {
  const auto* const tables = std::get_if<io::LooseTables>(&side);
  return tables != nullptr && tables->sector_tracks && !io::is_hdf5(path);
}

Side open_side(const std::string& path, const std::string& clusters_path,
               const std::string& table) {
  if (!table.empty() && table != "tracks" && table != "sector-tracks")
    throw InputError("--table " + quoted_excerpt(table) + ": expected tracks or sector-tracks");
  Side side = io::open_frame_or_tables(
      path, table.empty() ? std::nullopt : std::optional(table == "sector-tracks"));
  if (Frame* const frame = std::get_if<Frame>(&side)) decode_when_needed(*frame, path);
  if (clusters_path.empty()) return side;

  auto* const tracks = std::get_if<io::LooseTables>(&side);
  if (tracks == nullptr || tracks->clusters)
    throw InputError("--clusters-a and --clusters-b are for a side that has only tracks, unlike " +
                     path);
  const Side other = io::open_frame_or_tables(clusters_path);
  const io::LooseTables given = tables_of(other);
  if (!given.clusters) throw InputError(clusters_path + " holds no clusters");
  tracks->clusters = given.clusters;
  for (io::Field& field : tracks->clusters->fields)
    field = io::owned_field(field.name, field.values());
  tracks->ignored.insert(tracks->ignored.end(), given.ignored.begin(), given.ignored.end());
  return side;
}

}  // namespace

ExitStatus compare(const Options& options) {
  Report report("compare", options);
  const harness::Tolerance tolerance = tolerance_of(options);
  Side a = open_side(options.input, options.clusters_a, options.table);
  Side b = open_side(options.second_input, options.clusters_b, options.table);
  const bool is_guessed = options.table.empty() && (is_sector_csv(a, options.input) ||
                                                    is_sector_csv(b, options.second_input));
  const auto results = in_context(options.input + " and " + options.second_input, [&] {
    if (a.index() != 0 || b.index() != 0)
      return harness::compare_unordered(tables_of(a), tables_of(b), tolerance);
    return harness::compare_frames(std::get<Frame>(std::move(a)), std::get<Frame>(std::move(b)),
                                   tolerance, progress_bar(options, "comparing"));
  });
  for (const harness::Comparison& result : results) {
    const std::string line =
        fmt::format("{:<15}{:<18}{}", result.name, name_of(result.verdict), records_text(result));
    if (result.name == "columns") {
      report.print(line);  // A misspelt name must not go unseen.
    } else {
      report.say("{}", line);
    }
  }
  if (is_finding(verdict_of(results)))
    report.print("\nFirst disagreement:\n" + finding_text(results, "A", "B"));
  if (verdict_of(results) == harness::Verdict::kDiffers && is_guessed)
    report.print(
        "CSV tracks with a sector and no leg were taken for sector tracks; --table tracks says "
        "otherwise.");
  report.json()["stages"] = to_json(results);
  return conclude(verdict_of(results), 0, report);
}

}  // namespace driftlock::cli

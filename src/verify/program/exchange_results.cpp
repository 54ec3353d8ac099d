// Reads the files that a program has written.

#include "src/io/between_tables.hpp"
#include "src/verify/program/exchange.hpp"

#include <driftlock/io/frame_file.hpp>
#include "src/base/text.hpp"
#include "src/io/loose_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>

namespace driftlock::verify {
namespace {

HostArray<std::byte> bytes_in(const std::filesystem::path& path) {
  HostArray<std::byte> bytes(std::filesystem::file_size(path));
  if (!std::ifstream(path, std::ios::binary)
           .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    throw InputError(path.string() + ": it cannot be read");
  return bytes;
}

Frame frame_of_bytes(Slot slot, HostArray<std::byte> bytes) {
  if (slot == Slot::kSectorOutput) return {.sector_output = SectorOutput(std::move(bytes))};
  const bool is_plain = bytes.size() >= 4 && std::memcmp(bytes.data(), &kCompressedMagic, 4) == 0;
  if (is_plain) return {.compressed = CompressedClusters::open(std::move(bytes))};
  return {.encoded = EncodedClusters::open(std::move(bytes))};
}

bool has_loose_tables(Slot slot) { return slot != Slot::kDigits && !form_of(slot).tables.empty(); }

/// All that a program has written, before it is known to be complete.
class Written {
 public:
  /// Takes one table of the slot from CSV, or whatever of the slot another file holds.
  void read(const std::filesystem::path& path, Slot slot, const std::string& table,
            bool is_required) {
    if (kBetweenSubstages.has(slot)) {
      if (io::read_between(slot, path, products)) note_source(form_of(slot).tables, path);
      return;
    }
    if (has_loose_tables(slot) && path.extension() != ".dump") {
      for (const std::string_view name : split(table.empty() ? form_of(slot).tables : table, ' ')) {
        if (io::read_loose_table(path, std::string(name), tables)) note_source(name, path);
      }
      if (slot == Slot::kClusters && table.empty()) file_of_clusters = path;
      return;
    }
    if (!is_required && !io::is_timeframe_file(path)) return;
    const Frame file =
        path.extension() == ".bin"
            ? in_context(path.string(), [&] { return frame_of_bytes(slot, bytes_in(path)); })
            : io::open_frame(path, {.truth = false, .digit_labels = false});
    const auto take = [](auto& own, const auto& other) {
      if (other) own = other->detached();
    };
    if (is_required) note_source(slot == Slot::kDecompressed ? "clusters" : name_of(slot), path);
    if (data_in(slot) == reco::Data::kCompressed) {
      take(products.compressed, file.compressed);
      take(products.encoded, file.encoded);
    } else {
      visit_slot(slot == Slot::kDecompressed ? Slot::kClusters : slot, take, products, file);
    }
  }

  io::LooseTables tables;
  Frame products;
  std::filesystem::path file_of_clusters;  ///< Unless they came as CSV.

 private:
  /// Only one of two files could be compared.
  void note_source(std::string_view what, const std::filesystem::path& path) {
    if (sources_.emplace(what, path).first->second != path)
      throw StageFault("twice", fmt::format("wrote the {} to two files", what));
  }

  std::map<std::string, std::filesystem::path> sources_;
};

void add_lacking_columns(const std::optional<io::Table>& given, const io::Table& whole,
                         std::set<std::string>& lacking) {
  for (const io::Field& field : whole.fields) {
    const bool is_there =
        given && std::ranges::count(given->fields, field.name, &io::Field::name) > 0;
    if (!is_there && field.name != "n_clusters") lacking.insert(whole.name + '/' + field.name);
  }
}

/// Labels that the settings have not asked for are set aside.
std::set<std::string> lacking_columns(io::LooseTables& tables, bool wants_labels) {
  std::set<std::string> lacking;
  if (tables.clusters && !wants_labels)
    std::erase_if(tables.clusters->fields,
                  [](const io::Field& field) { return field.name == "labels"; });
  const Frame empty{.clusters = Clusters{.labels = wants_labels ? Lists::none() : Lists{}},
                    .sector_tracks = SectorTracks{},
                    .tracks = MergedTracks{}};
  const io::LooseTables whole = io::loose_tables_of(empty);
  if (tables.clusters) add_lacking_columns(tables.clusters, *whole.clusters, lacking);
  if (tables.sector_tracks)
    add_lacking_columns(tables.sector_tracks, *whole.sector_tracks, lacking);
  if (tables.tracks) add_lacking_columns(tables.tracks, *whole.tracks, lacking);
  if (tables.tracks) add_lacking_columns(tables.attachment, *whole.attachment, lacking);
  return lacking;
}

/// Only a timeframe file has room for the networks' outputs.
void take_peaks(const std::filesystem::path& file, Answer& answer) {
  if (!file.empty() && io::is_timeframe_file(file)) {
    Clusters clusters = answer.frame.clusters->host();
    clusters.peaks = io::open_frame(file).clusters->host().peaks;
    answer.frame.clusters = std::move(clusters);
  }
  if (!answer.frame.clusters->host().peaks) answer.lacking.insert("peaks");
}

}  // namespace

void Exchange::read_results(const std::filesystem::path& folder,
                            const BackendFactory& make_reference, Answer& answer) const {
  Written written;
  written.products.conditions = answer.frame.conditions;
  std::vector<std::string> named, found;
  for (const File& file : written_) {
    const std::filesystem::path path = file.placeholder.path_in(folder);
    named.push_back(file.placeholder.text());
    if (!std::filesystem::is_regular_file(path)) continue;
    found.push_back(named.back());
    if (!file.slot) {
      const HostArray<std::byte> bytes = bytes_in(path);
      answer.own_bytes.emplace(bytes.begin(), bytes.end());
      return;
    }
    written.read(path, *file.slot, file.table, /*is_required=*/true);
    for (const Slot other : results_) {
      if (other != file.slot && file.placeholder.suffix == "h5")
        written.read(path, other, "", false);
    }
  }
  if (found.empty())
    throw StageFault("no output", fmt::format("wrote nothing to {}", fmt::join(named, " or ")));

  Frame& frame = answer.frame;
  const bool decompresses = results_.back() == Slot::kDecompressed;
  const Settings& settings = frame.conditions.settings;
  if (written.products.clusters)
    written.tables.clusters = io::table_of(written.products.clusters->host());
  answer.lacking = lacking_columns(written.tables, settings.cluster.labels && !decompresses);
  const bool has_own_clusters = std::ranges::count(results_, Slot::kClusters) > 0;
  if (has_own_clusters && !written.tables.clusters)
    throw StageFault("no result", fmt::format("wrote no clusters to {}", fmt::join(found, " or ")));
  Frame made = written.products;
  made.clusters = frame.clusters;
  io::take_loose_tables(written.tables, made);
  if (decompresses && written.tables.clusters) made.decompressed = made.clusters;
  if (results_.front() == Slot::kDecoded) made.decoded = made.compressed;
  if (results_.front() == Slot::kCompressed && made.encoded && !made.compressed)
    made.compressed = make_reference()->decode(*made.encoded).detached();

  take_results(made, fmt::format("{}", fmt::join(found, " and ")), answer);
  if (has_own_clusters && settings.nn.enabled && settings.nn.keep_scores)
    take_peaks(written.file_of_clusters, answer);
}

void Exchange::take_results(const Frame& made, const std::string& found, Answer& answer) const {
  Frame& frame = answer.frame;
  for (const Slot slot : results_) {
    if (filled_slots(made).has(slot)) {
      visit_slot(
          slot, [](auto& own, const auto& other) { own = other; }, frame, made);
      const auto gives = [](Stage stage) { return row_of(stage).gives; };
      if (role_ == Role::kStage) answer.stages.push_back(*std::ranges::find(stages_, slot, gives));
    } else if (slot == results_.back()) {
      throw StageFault("no result", fmt::format("left the result of {} out of {}",
                                                name_of(stages_.back()), found));
    }
  }
  if (row_of(stages_.back()).part_of) validate_between(results_.back(), frame);
}

}  // namespace driftlock::verify

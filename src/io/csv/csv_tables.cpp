#include "src/io/csv/csv_tables.hpp"
#include "src/io/between_tables.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/core/events.hpp>
#include "src/core/particles/particle_lists.hpp"
#include "src/io/csv/csv_records.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <ostream>

namespace driftlock::io {
namespace {

/// Tracks name clusters by their position, so sorting them here would change what those mean.
Clusters read_cluster_rows(CsvReader& csv, const Detector& detector) {
  RowReader rows(csv, detector);
  const std::optional<std::size_t> labels = csv.optional_column("labels");
  Clusters clusters{.labels = labels ? Lists::none() : Lists{}};
  std::uint32_t previous_row = 0;
  while (csv.next()) {
    const std::uint32_t row = rows.global_row();
    if (row < std::exchange(previous_row, row)) csv.fail("clusters must ascend in sector and row");
    ++clusters.row_start[row];
    Cluster cluster{0,
                    csv.up_to<std::uint16_t>(3, UINT16_MAX),
                    csv.up_to<std::uint8_t>(4, UINT8_MAX),
                    csv.up_to<std::uint8_t>(5, UINT8_MAX),
                    csv.up_to<std::uint16_t>(6, UINT16_MAX),
                    csv.up_to<std::uint16_t>(7, UINT16_MAX)};
    cluster.set_time_and_flags(csv.up_to(2, kPackedTimeMask),
                               csv.up_to<std::uint8_t>(8, UINT8_MAX));
    clusters.records.push_back(cluster);
    if (labels) clusters.labels.push_back(read_indices(csv, *labels));
  }
  counts_to_starts(clusters.row_start);
  in_context(csv.lines().name(), [&] { validate(clusters, detector); });
  return clusters;
}

/// The columns of the truth that a file may leave out.
class ParticleDetails {
 public:
  explicit ParticleDetails(CsvReader& csv)
      : csv_(csv),
        primary_(exactly_named_column(csv, "primary")),
        pdg_(csv.optional_column("pdg")),
        lineage_{csv.optional_column("parent"), csv.optional_column("event"),
                 csv.optional_column("generator_id")} {
    for (const char* name : {"vertex_x", "vertex_y", "entry_x", "entry_y", "entry_z", "entry_pt",
                             "entry_phi", "entry_eta"})
      reals_.push_back(csv.optional_column(name));
  }

  void read(Particle& p) const {
    if (primary_) p.primary = csv_.up_to(*primary_, 1U);
    if (pdg_ && !csv_.is_missing(*pdg_))
      p.pdg = static_cast<std::int32_t>(csv_.integer(*pdg_, -INT32_MAX, INT32_MAX));
    const std::array members{&p.vertex_x_cm, &p.vertex_y_cm,  &p.entry.x_cm,    &p.entry.y_cm,
                             &p.entry.z_cm,  &p.entry.pt_gev, &p.entry.phi_rad, &p.entry.eta};
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (const auto column = reals_[i]) *members[i] = csv_.finite(*column);
    }
    const std::array numbers{&p.parent, &p.event, &p.generator_id};
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (const auto column = lineage_[i]; column && !csv_.is_missing(*column))
        *numbers[i] = static_cast<std::int32_t>(csv_.integer(*column, Particle::kNone, INT32_MAX));
    }
  }

 private:
  const CsvReader& csv_;
  std::optional<std::size_t> primary_, pdg_;
  std::array<std::optional<std::size_t>, 3> lineage_;
  std::vector<std::optional<std::size_t>> reals_;
};

}  // namespace

Frame read_csv_frame(const std::filesystem::path& path, const Detector& detector) {
  CsvReader csv =
      open_csv_or_between(path, {digit_columns(),
                                 {"sector", "row", "time_packed", "pad_packed", "sigma_time_packed",
                                  "sigma_pad_packed", "qmax", "qtot", "flags"}});
  if (std::optional<Frame> between = read_any_between(csv, 2)) return std::move(*between);
  if (csv.layout() == 0) return {.digits = read_digits(csv, detector)};
  return {.clusters = read_cluster_rows(csv, detector)};
}

Truth read_truth_csv(const std::filesystem::path& particles, const std::filesystem::path& crossings,
                     const DetectorShape& shape) {
  std::map<std::uint32_t, Particle> by_id;
  CsvReader list(particles,
                 {{"id", "charge", "pt", "phi", "eta", "vertex_z", "t0", "rows_crossed"}});
  const ParticleDetails details(list);
  while (list.next()) {
    Particle particle{static_cast<std::int32_t>(list.integer(1, -100, 100)),
                      list.finite(2),
                      list.finite(3),
                      list.finite(4),
                      list.finite(5),
                      list.finite(6),
                      list.up_to(7, kNoIndex)};
    details.read(particle);
    if (by_id.size() == kMaxParticles)
      list.fail(fmt::format("there are more than {} particles", kMaxParticles));
    if (particle.pt_gev <= 0) list.fail("pt must be positive");
    if (!by_id.emplace(list.up_to(0, kNoIndex), particle).second) list.fail("the id is used twice");
  }

  // Ids may have gaps; particles are numbered in their order.
  Truth truth;
  std::map<std::uint32_t, std::uint32_t> index_of;
  for (const auto& [id, particle] : by_id) {
    index_of[id] = static_cast<std::uint32_t>(truth.particles.size());
    truth.particles.push_back(particle);
  }
  for (Particle& particle : truth.particles) {
    if (particle.parent == Particle::kNone) continue;
    const auto parent = index_of.find(particle.parent);
    particle.parent =
        parent == index_of.end() ? Particle::kNone : static_cast<std::int32_t>(parent->second);
  }
  if (const std::optional<std::size_t> looped = own_ancestor(truth.particles)) {
    throw InputError(fmt::format("{}: the particle with the id {} descends from itself",
                                 particles.string(), std::next(by_id.begin(), *looped)->first));
  }
  CsvReader hits(crossings, {{"id", "sector", "row", "pad", "time"}});
  while (hits.next()) {
    const auto particle = index_of.find(hits.up_to(0, kNoIndex));
    if (particle == index_of.end()) hits.fail("the id is not in " + particles.string());
    truth.crossings.push_back({particle->second, hits.up_to<std::uint16_t>(1, shape.sectors() - 1),
                               hits.up_to<std::uint16_t>(2, shape.rows - 1), hits.finite(3),
                               hits.finite(4)});
  }
  return truth;
}

TrackSummary read_tracks_csv(const std::filesystem::path& path, std::uint32_t cluster_count,
                             const DetectorShape& shape) {
  CsvReader csv(path, {{"q_over_pt", "clusters"}});
  const std::optional<std::size_t> sector =
      holds_sector_tracks(csv) ? csv.optional_column("sector") : std::nullopt;
  TrackSummary tracks;
  while (csv.next()) {
    tracks.q_over_pt.push_back(csv.finite(0));
    if (sector) tracks.sector.push_back(csv.up_to(*sector, shape.sectors() - 1));
    const std::vector<ClusterId> ids = read_indices(csv, 1);
    for (const ClusterId id : ids) {
      if (id < cluster_count) continue;
      csv.fail(fmt::format("'{}' is not the index of one of the {} clusters", id, cluster_count));
    }
    tracks.clusters.push_back(ids);
  }
  return tracks;
}

void write_csv(const Table& table, std::ostream& out, bool with_header) {
  std::vector<Values> columns;
  std::string text;
  for (const Field& field : table.fields) {
    columns.push_back(field.values());
    text += field.name + ',';
  }
  text.back() = '\n';
  if (!with_header) text.clear();
  for (std::size_t record = 0; record < table.size && out; ++record) {
    for (const Values& column : columns) {
      append_text(text, column, record);
      text += ',';
    }
    text.back() = '\n';
    if (text.size() > 1 << 16) out << std::exchange(text, {});
  }
  out << text;
}

void write_csv(const Product<Digits>& digits, bool with_labels, std::ostream& out,
               const Progress& progress) {
  for_each_sector(digits, progress, [&](std::uint32_t sector, Digits some) {
    if (with_labels && !some.labels.present()) throw InputError("the digits have no truth labels");
    if (!with_labels) some.labels = {};
    write_csv(table_of(some), out, sector == 0);
  });
}

}  // namespace driftlock::io

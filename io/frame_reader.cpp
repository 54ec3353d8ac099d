#include <driftlock/io/frame_file.hpp>

#include <driftlock/core/errors.hpp>
#include <driftlock/core/settings_text.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/io/csv_tables.hpp>
#include <driftlock/io/hdf5.hpp>

#include <fmt/core.h>
#include <cstring>

namespace driftlock::io {
namespace {

/// The columns of one group, which must all be as long as `first`.
class TableReader {
 public:
  TableReader(hid_t file, std::string name, const char* first)
      : file_(file), name_(std::move(name)), size_(hdf5::column_size(file, path(first))) {
    if (size_ >= kNoIndex) {
      throw InputError(
          fmt::format("{} has {} records; the limit is {}", name_, size_, kNoIndex - 1));
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  template <class T>
  [[nodiscard]] HostArray<T> column(const std::string& field) const {
    const std::size_t size = hdf5::column_size(file_, path(field));
    if (size != size_) {
      throw InputError(fmt::format("{} has {} values, not {}", path(field), size, size_));
    }
    return hdf5::read_column<T>(file_, path(field));
  }

  template <class Record, class T>
  void fill(HostArray<Record>& records, T Record::*member, const std::string& field) const {
    const HostArray<T> values = column<T>(field);
    records.resize(size_);
    for (std::size_t i = 0; i < size_; ++i) records[i].*member = values[i];
  }

  /// Absent if the group has no such field.
  [[nodiscard]] Lists lists(const std::string& field) const {
    if (!hdf5::exists(file_, path(field))) return {};
    Lists lists{{hdf5::read_column<std::uint32_t>(file_, path(field + "_start")),
                 hdf5::read_column<std::uint32_t>(file_, path(field))}};
    check_starts(path(field + "_start"), lists.start, size_, lists.value.size());
    return lists;
  }

  /// Where each sector starts or, with `rows` of kRows, each global row.
  [[nodiscard]] HostArray<std::uint32_t> starts(std::uint32_t rows) const {
    const auto sector = column<std::uint8_t>("sector");
    const auto row = rows > 1 ? column<std::uint8_t>("row") : HostArray<std::uint8_t>(size_, 0);
    HostArray<std::uint32_t> start{0};
    for (std::uint32_t i = 0; i < size_; ++i) {
      const std::size_t group = std::size_t{sector[i]} * rows + row[i];
      if (sector[i] >= kSectors || row[i] >= rows || group + 1 < start.size()) {
        throw InputError(
            fmt::format("{} record {}: sector {}, row {} is out of range or out of order", name_, i,
                        sector[i], row[i]));
      }
      if (group >= start.size()) start.resize(group + 1, i);
    }
    start.resize(kSectors * rows + 1, size_);
    return start;
  }

  /// The packed times or time bins of a column, which must fit their 24 bits.
  [[nodiscard]] HostArray<std::uint32_t> times(const std::string& field) const {
    HostArray<std::uint32_t> values = column<std::uint32_t>(field);
    for (std::size_t i = 0; i < size_; ++i) {
      if (values[i] <= kMaxTimeBin) continue;
      throw InputError(
          fmt::format("{} record {}: {} is above {}", path(field), i, values[i], kMaxTimeBin));
    }
    return values;
  }

 private:
  [[nodiscard]] std::string path(const std::string& field) const { return name_ + "/" + field; }

  hid_t file_;
  std::string name_;
  std::size_t size_;
};

Digits read_digits(hid_t file, bool with_labels) {
  const TableReader table(file, "digits", "adc");
  Digits digits{table.starts(kRows), table.times("time")};
  {
    const auto pad = table.column<std::uint8_t>("pad");
    for (std::size_t i = 0; i < pad.size(); ++i) digits.cell[i] = make_cell(digits.cell[i], pad[i]);
  }
  digits.charge_adc = table.column<float>("adc");
  if (with_labels) digits.labels = table.lists("labels");
  return digits;
}

Clusters read_clusters(hid_t file) {
  const TableReader table(file, "clusters", "qtot");
  Clusters clusters{table.starts(kRows), {}, table.lists("labels")};
  table.fill(clusters.records, &Cluster::pad_packed, "pad_packed");
  table.fill(clusters.records, &Cluster::sigma_time_packed, "sigma_time_packed");
  table.fill(clusters.records, &Cluster::sigma_pad_packed, "sigma_pad_packed");
  table.fill(clusters.records, &Cluster::qmax, "qmax");
  table.fill(clusters.records, &Cluster::qtot, "qtot");
  const auto time = table.times("time_packed");
  const auto flags = table.column<std::uint8_t>("flags");
  for (std::size_t i = 0; i < table.size(); ++i)
    clusters.records[i].set_time_and_flags(time[i], flags[i]);
  validate(clusters);
  return clusters;
}

template <class Record>
void read_states(const TableReader& table, HostArray<Record>& records) {
  for (std::size_t m = 0; m < kStateNames.size(); ++m) {
    const auto values = table.column<float>(kStateNames[m]);
    for (std::size_t i = 0; i < values.size(); ++i) {
      records[i].state.*kStateMembers<float>[m] = values[i];
    }
  }
}

SectorTracks read_tracks(hid_t file, std::uint32_t cluster_count) {
  const TableReader table(file, "sector_tracks", "id");
  SectorTracks tracks{table.starts(1), {}, table.lists("clusters")};
  table.fill(tracks.records, &SectorTrack::id, "id");
  table.fill(tracks.records, &SectorTrack::extrapolated, "extrapolated");
  read_states(table, tracks.records);
  validate(tracks, cluster_count);
  return tracks;
}

MergedTracks read_merged_tracks(hid_t file) {
  const TableReader table(file, "tracks", "sector");
  MergedTracks tracks{{},
                      table.lists("clusters"),
                      table.lists("rejected_clusters"),
                      TableReader(file, "attachment", "claim").column<std::uint32_t>("claim")};
  table.fill(tracks.records, &MergedTrack::sector, "sector");
  table.fill(tracks.records, &MergedTrack::crosses_electrode, "crosses_electrode");
  table.fill(tracks.records, &MergedTrack::leg, "leg");
  table.fill(tracks.records, &MergedTrack::primary, "primary");
  read_states(table, tracks.records);
  for (std::uint32_t index = 0; index <= kChambers; ++index) {
    const auto total = table.column<float>(dedx_field_name("total", index));
    const auto peak = table.column<float>(dedx_field_name("peak", index));
    for (std::size_t i = 0; i < table.size(); ++i) {
      tracks.records[i].dedx_total[index] = total[i];
      tracks.records[i].dedx_peak[index] = peak[i];
    }
  }
  validate(tracks);
  return tracks;
}

Truth read_truth(hid_t file) {
  Truth truth;
  const TableReader particles(file, "truth", "id");
  particles.fill(truth.particles, &Particle::charge, "charge");
  particles.fill(truth.particles, &Particle::pt_gev, "pt");
  particles.fill(truth.particles, &Particle::phi_rad, "phi");
  particles.fill(truth.particles, &Particle::eta, "eta");
  particles.fill(truth.particles, &Particle::vertex_z_cm, "vertex_z");
  particles.fill(truth.particles, &Particle::collision_time_bin, "t0");
  particles.fill(truth.particles, &Particle::rows_crossed, "rows_crossed");
  const TableReader crossings(file, "truth_hits", "id");
  crossings.fill(truth.crossings, &Crossing::particle, "id");
  crossings.fill(truth.crossings, &Crossing::sector, "sector");
  crossings.fill(truth.crossings, &Crossing::row, "row");
  crossings.fill(truth.crossings, &Crossing::pad, "pad");
  crossings.fill(truth.crossings, &Crossing::time_bin, "time");
  validate(truth);
  return truth;
}

Conditions read_conditions(hid_t file) {
  if (hdf5::read_text(file, "format") != "driftlock-timeframe") {
    throw InputError("it is HDF5, but not a driftlock timeframe file");
  }
  const std::string version = hdf5::read_text(file, "format_version");
  if (version != std::to_string(kFrameFormatVersion)) {
    throw InputError(fmt::format("it has format version {}; this build reads version {}",
                                 quoted_excerpt(version), kFrameFormatVersion));
  }
  Conditions conditions;
  apply_overrides(conditions.settings, hdf5::read_text(file, "settings"));
  if (hdf5::exists(file, "calibration")) {
    conditions.calibration = {hdf5::read_column<std::uint16_t>(file, "calibration/gain_code"),
                              hdf5::read_column<std::uint8_t>(file, "calibration/dead")};
  }
  if (hdf5::exists(file, "distortion")) {
    const TableReader table(file, "distortion", "dx");
    table.fill(conditions.calibration.distortion, &Shift::x, "dx");
    table.fill(conditions.calibration.distortion, &Shift::y, "dy");
    table.fill(conditions.calibration.distortion, &Shift::z, "dz");
  }
  validate(conditions.calibration);
  return conditions;
}

void read_reconstruction(hid_t file, Frame& frame) {
  if (hdf5::exists(file, "clusters")) frame.clusters = read_clusters(file);
  if (hdf5::exists(file, "sector_tracks")) {
    frame.sector_tracks =
        read_tracks(file, frame.clusters ? frame.clusters->host().size() : kNoIndex);
  }
  if (hdf5::exists(file, "sector_output")) {
    frame.sector_output = SectorOutput(hdf5::read_column<std::byte>(file, "sector_output/bytes"));
    std::ignore = frame.sector_output->host().sectors();  // Checks them.
  }
  if (hdf5::exists(file, "tracks")) {
    frame.tracks = read_merged_tracks(file);
    const std::size_t claims = frame.tracks->host().attachment.size();
    if (frame.clusters && claims != frame.clusters->host().size()) {
      throw InputError(fmt::format("attachment/claim has {} values, but there are {} clusters",
                                   claims, frame.clusters->host().size()));
    }
  }
  if (hdf5::exists(file, "compressed")) {
    HostArray<std::byte> bytes = hdf5::read_column<std::byte>(file, "compressed/bytes");
    if (bytes.size() >= 4 && std::memcmp(bytes.data(), &kCompressedMagic, 4) == 0) {
      frame.compressed = CompressedClusters::open(std::move(bytes));
    } else {
      frame.encoded = EncodedClusters::open(std::move(bytes));
    }
  }
}

}  // namespace

bool is_hdf5(const std::filesystem::path& path) {
  // By its name too, so that a file cut off within the signature is not taken for CSV.
  if (path.extension() == ".h5") return true;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored))
    return false;  // Reading would drain a pipe.
  std::array<char, 4> magic{};
  std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  return std::string_view(magic.data(), magic.size()) == "\x89HDF";
}

Frame read_frame(const std::filesystem::path& path, FrameParts parts) {
  if (!is_hdf5(path)) return read_csv_frame(path);
  return in_context(path.string(), [&] {
    const hdf5::Handle file = hdf5::open_file(path);
    Frame frame{read_conditions(file)};
    if (parts.digits && hdf5::exists(file, "digits"))
      frame.digits = read_digits(file, parts.digit_labels);
    if (parts.truth && hdf5::exists(file, "truth")) frame.truth = read_truth(file);
    if (parts.reconstruction) read_reconstruction(file, frame);
    return frame;
  });
}

}  // namespace driftlock::io

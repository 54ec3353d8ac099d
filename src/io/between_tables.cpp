#include "src/io/between_tables.hpp"

#include <driftlock/io/frame_file.hpp>
#include "src/io/csv/csv_records.hpp"
#include "src/io/hdf5/table_reader.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace driftlock::io {
namespace {

constexpr std::array kToldByHeader{Slot::kPeakCells, Slot::kLinks, Slot::kTracklets, Slot::kDropped,
                                   Slot::kChains};

/// Columns of equal length, with the types of a schema's fields.
class NamedColumns {
 public:
  void put(const std::string& name, Values values) { columns_[name] = std::move(values); }

  template <class Column = HostArray<std::uint32_t>>
  Column take(const std::string& name) {
    return std::get<Column>(std::move(columns_.at(name)));
  }

  template <class Record, class T>
  void fill(HostArray<Record>& records, T Record::*member, const std::string& name) {
    const auto values = take<HostArray<T>>(name);
    records.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) records[i].*member = values[i];
  }

  template <class Record>
  void fill_states(HostArray<Record>& records) {
    for (std::size_t m = 0; m < kStateNames.size(); ++m) {
      const auto values = take<HostArray<float>>(kStateNames[m]);
      for (std::size_t i = 0; i < values.size(); ++i)
        records[i].state.*kStateMembers<float>[m] = values[i];
    }
  }

  /// Where each sector starts or, with `rows` of kRows, each global row.
  HostArray<std::uint32_t> starts(std::uint32_t rows) {
    using Bytes = HostArray<std::uint8_t>;
    const auto sector = take<Bytes>("sector");
    const Bytes row = rows > 1 ? take<Bytes>("row") : Bytes(sector.size(), 0);
    HostArray<std::uint32_t> start(kSectors * rows + 1, 0);
    for (std::size_t i = 0, previous = 0; i < sector.size(); ++i) {
      const std::size_t group = std::size_t{sector[i]} * rows + row[i];
      if (sector[i] >= kSectors || row[i] >= rows || group < std::exchange(previous, group)) {
        throw InputError(fmt::format("record {}: its sector{} is out of range or out of order", i,
                                     rows > 1 ? " or row" : ""));
      }
      ++start[group];
    }
    counts_to_starts(start);
    return start;
  }

 private:
  std::map<std::string, Values> columns_;
};

PeakCells peak_cells_of(NamedColumns& c) {
  PeakCells peaks{c.starts(kRows), c.take("peak_time")};
  const auto pad = c.take<HostArray<std::uint8_t>>("peak_pad");
  for (std::size_t i = 0; i < pad.size(); ++i) {
    if (peaks.cell[i] > kMaxTimeBin)
      throw InputError(fmt::format("record {}: peak_time is above {}", i, kMaxTimeBin));
    peaks.cell[i] = make_cell(peaks.cell[i], pad[i]);
  }
  return peaks;
}

TrackletList tracklets_of(NamedColumns& c) {
  TrackletList tracklets{{}, c.take<Lists>("clusters"), c.take<Lists>("dead_rows")};
  c.fill(tracklets.records, &Tracklet::start_hit, "start_hit");
  c.fill(tracklets.records, &Tracklet::hits, "hits");
  c.fill(tracklets.records, &Tracklet::weight, "weight");
  c.fill_states(tracklets.records);
  return tracklets;
}

SectorTracks local_tracks_of(NamedColumns& c) {
  SectorTracks tracks{c.starts(1), {}, c.take<Lists>("clusters")};
  c.fill(tracks.records, &SectorTrack::id, "id");
  c.fill(tracks.records, &SectorTrack::extrapolated, "extrapolated");
  c.fill_states(tracks.records);
  return tracks;
}

void fill_slot(Slot slot, NamedColumns& c, Frame& frame) {
  using Bytes = HostArray<std::uint8_t>;
  switch (slot) {
    case Slot::kPeakCells: frame.peak_cells = peak_cells_of(c); break;
    case Slot::kLinks: frame.links = HitLinks{c.take("up"), c.take("down")}; break;
    case Slot::kTracklets: frame.tracklets = tracklets_of(c); break;
    case Slot::kLocalTracks: frame.local_tracks = local_tracks_of(c); break;
    case Slot::kDropped: frame.dropped = DroppedClusters{c.take<Bytes>("dropped")}; break;
    default:
      frame.chains =
          ClusterChains{c.take("track"), c.take<Bytes>("curvature"), c.take<Lists>("clusters"),
                        c.take<Lists>("pad_residuals"), c.take<Lists>("time_residuals")};
  }
}

/// The length of a list is written for people, and is not read.
bool is_read(const Field& field) { return field.name != "n_clusters"; }

template <class T>
void append_cell(HostArray<T>& values, const CsvReader& csv, std::size_t column, Slot slot) {
  if constexpr (std::is_same_v<T, float>) {
    values.push_back(csv.real(column));
  } else {
    // A missing link may be written as -1, which has the bits of kNoIndex.
    const std::uint64_t most = slot == Slot::kDropped ? 1 : std::numeric_limits<T>::max();
    values.push_back(static_cast<T>(csv.integer(column, slot == Slot::kLinks ? -1 : 0,
                                                std::min<std::uint64_t>(most, kNoIndex))));
  }
}

void append_cell(Lists& lists, const CsvReader& csv, std::size_t column, Slot /*slot*/) {
  lists.push_back(read_indices(csv, column));
}

CsvReader::Names between_columns(Slot slot) {
  CsvReader::Names names;
  for (const Field& field : between_schema(slot).fields) {
    if (is_read(field)) names.push_back(field.name);
  }
  return names;
}

void read_between_csv(Slot slot, CsvReader& csv, Frame& frame) {
  const CsvReader::Names names = between_columns(slot);
  std::vector<Values> values;
  std::vector<std::size_t> numbers;
  for (const Field& field : between_schema(slot).fields) {
    if (!is_read(field)) continue;
    const std::optional<std::size_t> number = csv.optional_column(field.name);
    if (!number) csv.fail("there is no column " + field.name);
    numbers.push_back(*number);
    values.push_back(field.values());
  }
  while (csv.next()) {
    for (std::size_t i = 0; i < values.size(); ++i)
      std::visit([&](auto& column) { append_cell(column, csv, numbers[i], slot); }, values[i]);
  }
  NamedColumns columns;
  for (std::size_t i = 0; i < values.size(); ++i) columns.put(names[i], std::move(values[i]));
  in_context(csv.lines().name(), [&] { fill_slot(slot, columns, frame); });
}

template <class T>
Table checked_table(const Product<T>& product) {
  check_layout(product.host());
  return table_of(product.host());
}

}  // namespace

Table between_table(Slot slot, const Frame& frame) {
  switch (slot) {
    case Slot::kPeakCells: return checked_table(*frame.peak_cells);
    case Slot::kLinks: return checked_table(*frame.links);
    case Slot::kTracklets: return checked_table(*frame.tracklets);
    case Slot::kDropped: return table_of(frame.dropped->host());
    case Slot::kChains: return checked_table(*frame.chains);
    default: break;
  }
  DRIFTLOCK_CHECK(slot == Slot::kLocalTracks);
  check_layout(frame.local_tracks->host());
  Table table = table_of(frame.local_tracks->host());
  table.name = "local_tracks";
  return table;
}

const Table& between_schema(Slot slot) {
  static const Frame empty{.peak_cells = PeakCells{},
                           .links = HitLinks{},
                           .tracklets = TrackletList{},
                           .local_tracks = SectorTracks{},
                           .dropped = DroppedClusters{},
                           .chains = ClusterChains{}};
  static const std::map<Slot, Table> schemas = [] {
    std::map<Slot, Table> all;
    for (const Slot each : kBetweenSubstages) all.emplace(each, between_table(each, empty));
    return all;
  }();
  return schemas.at(slot);
}

std::optional<Slot> between_slot_called(std::string_view table) {
  for (const Slot slot : kBetweenSubstages) {
    if (between_schema(slot).name == table) return slot;
  }
  return std::nullopt;
}

CsvReader open_csv_or_between(const std::filesystem::path& path,
                              std::vector<CsvReader::Names> layouts) {
  const std::size_t others = layouts.size();
  for (const Slot slot : kToldByHeader) layouts.push_back(between_columns(slot));
  return {path, layouts, others};
}

std::optional<Frame> read_any_between(CsvReader& csv, std::size_t other_layouts) {
  Frame frame;
  if (csv.layout() >= other_layouts) {
    read_between_csv(kToldByHeader.at(csv.layout() - other_layouts), csv, frame);
  } else if (csv.optional_column("start_hit") && csv.optional_column("dead_rows")) {
    read_between_csv(Slot::kTracklets, csv,
                     frame);  // They have passed for tracks, whose columns they share.
  } else {
    return std::nullopt;
  }
  return frame;
}

void read_between(Slot slot, hid_t file, Frame& frame) {
  const Table& schema = between_schema(slot);
  const TableReader table(file, schema.name, schema.fields[0].name.c_str());
  NamedColumns columns;
  for (const Field& field : schema.fields) {
    const auto read = [&]<class Column>(const Column& /*type*/) -> Values {
      if constexpr (std::is_same_v<Column, Lists>) {
        if (!table.has(field.name))
          throw InputError(fmt::format("there is no {}/{}", schema.name, field.name));
        return table.lists(field.name);
      } else {
        return table.column<typename Column::value_type>(field.name);
      }
    };
    if (is_read(field)) columns.put(field.name, std::visit(read, field.values()));
  }
  in_context(schema.name, [&] { fill_slot(slot, columns, frame); });
}

bool read_between(Slot slot, const std::filesystem::path& path, Frame& frame) {
  if (!is_hdf5(path)) {
    CsvReader csv(path, {between_columns(slot)});
    read_between_csv(slot, csv, frame);
    return true;
  }
  return in_context(path.string(), [&] {
    const hdf5::Handle file = hdf5::open_file(path);
    if (!hdf5::exists(file, between_schema(slot).name)) return false;
    read_between(slot, hid_t{file}, frame);
    return true;
  });
}

}  // namespace driftlock::io

#include "src/io/loose_tables.hpp"
#include "src/io/between_tables.hpp"
#include "src/io/o2/dump.hpp"

#include <driftlock/io/frame_file.hpp>
#include "src/io/conditions_file.hpp"
#include "src/io/csv/csv_records.hpp"
#include "src/io/hdf5/table_reader.hpp"
#include "src/io/raw/page_file.hpp"

#include <algorithm>
#include <limits>

namespace driftlock::io {
namespace {

/// Empty tables, which tell the names and types.
const LooseTables& schemas() {
  static const Frame empty{.clusters = Clusters{.labels = Lists::none()},
                           .sector_tracks = SectorTracks{},
                           .tracks = MergedTracks{}};
  static const LooseTables tables = loose_tables_of(empty);
  return tables;
}

const CsvReader::Names cluster_keys{"sector", "row", "time_packed", "pad_packed"};
const CsvReader::Names track_keys{"q_over_pt"};

using Member = std::optional<Table> LooseTables::*;

Table table_like(const Table& schema, std::size_t size, std::vector<Field> fields) {
  const bool has_sector = fields.front().name == "sector";
  return {schema.name, size, std::move(fields), has_sector ? schema.address_fields : 0};
}

template <class T>
void append(HostArray<T>& values, const CsvReader& csv, std::size_t column, bool is_flag) {
  if constexpr (std::is_same_v<T, float>) {
    values.push_back(csv.real(column));
  } else {
    values.push_back(static_cast<T>(csv.integer(
        column, 0,
        is_flag ? 1 : std::min<std::uint64_t>(std::numeric_limits<T>::max(), kNoIndex))));
  }
}

void append(Lists& lists, const CsvReader& csv, std::size_t column, bool /*is_flag*/) {
  lists.push_back(read_indices(csv, column));
}

LooseTables read_table(CsvReader& csv, Member member) {
  struct Column {
    std::string name;
    std::size_t number;
    Values values;
    bool is_flag;
  };
  const Table& schema = *(schemas().*member);
  std::vector<Column> columns;
  for (const Field& field : schema.fields) {
    if (const auto number = csv.optional_column(field.name))
      columns.push_back({field.name, *number, field.values(),
                         field.name == "extrapolated" || field.name == "crosses_electrode"});
  }
  LooseTables tables{.ignored = csv.unused_columns()};
  std::size_t size = 0;
  for (; csv.next(); ++size) {
    for (Column& column : columns)
      std::visit([&](auto& values) { append(values, csv, column.number, column.is_flag); },
                 column.values);
  }
  std::vector<Field> fields;
  fields.reserve(columns.size());
  for (Column& column : columns)
    fields.push_back(owned_field(column.name, std::move(column.values)));
  tables.*member = table_like(schema, size, std::move(fields));
  return tables;
}

void read_group(hid_t file, Member member, const CsvReader::Names& keys, LooseTables& tables) {
  const Table& schema = *(schemas().*member);
  if (!hdf5::exists(file, schema.name)) return;
  const bool is_by_lists = keys.back() == "clusters";
  const TableReader table = is_by_lists ? TableReader::of_lists(file, schema.name, keys.back())
                                        : TableReader(file, schema.name, keys.back().c_str());
  std::vector<std::string> others = hdf5::members_of(file, schema.name);
  std::vector<Field> fields;
  for (const Field& field : schema.fields) {
    if (!table.has(field.name) && std::ranges::count(keys, field.name) == 0) continue;
    const auto read = [&]<class Column>(const Column& /*type*/) -> Values {
      if constexpr (std::is_same_v<Column, Lists>) {
        if (!table.has(field.name)) throw InputError(schema.name + " has no " + field.name);
        return table.lists(field.name);
      } else {
        return table.column<typename Column::value_type>(field.name);
      }
    };
    fields.push_back(owned_field(field.name, std::visit(read, field.values())));
    std::erase(others, field.name);
    std::erase(others, field.name + "_start");
  }
  tables.*member = table_like(schema, table.size(), std::move(fields));
  for (const std::string& name : others) tables.ignored.push_back(schema.name + "/" + name);
}

LooseTables read_foreign_hdf5(const std::filesystem::path& path) {
  const hdf5::Handle file = hdf5::open_file(path);
  LooseTables tables;
  read_group(file, &LooseTables::clusters, cluster_keys, tables);
  read_group(file, &LooseTables::sector_tracks, track_keys, tables);
  read_group(file, &LooseTables::tracks, track_keys, tables);
  tables.unread_groups = hdf5::members_of(file, "/");
  for (const char* known : {"clusters", "sector_tracks", "tracks"})
    std::erase(tables.unread_groups, known);
  if (tables.clusters || tables.sector_tracks || tables.tracks) return tables;
  throw InputError("it is no timeframe file, and has no group clusters, sector_tracks or tracks");
}

}  // namespace

Field owned_field(std::string name, Values values) {
  return {std::move(name), "",
          [kept = std::make_shared<const Values>(std::move(values))] { return *kept; }};
}

LooseTables loose_tables_of(const Frame& frame) {
  LooseTables tables;
  if (frame.clusters) tables.clusters = table_of(frame.clusters->host());
  if (frame.sector_tracks) tables.sector_tracks = table_of(frame.sector_tracks->host());
  if (frame.tracks) tables.tracks = tables_of(frame.tracks->host())[0];
  if (frame.tracks) tables.attachment = tables_of(frame.tracks->host())[1];
  return tables;
}

std::variant<Frame, LooseTables> open_frame_or_tables(
    const std::filesystem::path& path, std::optional<bool> csv_has_sector_tracks,
    const std::function<DetectorSettings()>& detector) {
  if (is_named_raw(path) || is_dump(path)) return open_frame(path);
  if (is_hdf5(path)) {
    if (is_timeframe_file(path)) return open_frame(path);
    return in_context(path.string(), [&] { return read_foreign_hdf5(path); });
  }
  CsvReader csv = open_csv_or_between(path, {digit_columns(), cluster_keys, track_keys});
  if (std::optional<Frame> between = read_any_between(csv, 3))
    return with_conditions_beside(std::move(*between), path, detector_of_csv(path, detector));
  if (csv.layout() == 0) {
    const DetectorSettings own = detector_of_csv(path, detector);
    return with_conditions_beside({.digits = read_digits(csv, Detector(own))}, path, own);
  }
  if (csv.layout() == 1) return read_table(csv, &LooseTables::clusters);
  return read_table(csv, csv_has_sector_tracks.value_or(holds_sector_tracks(csv))
                             ? &LooseTables::sector_tracks
                             : &LooseTables::tracks);
}

bool read_loose_table(const std::filesystem::path& path, const std::string& name,
                      LooseTables& tables) {
  for (const auto& [member, keys] : {std::pair(&LooseTables::clusters, cluster_keys),
                                     {&LooseTables::sector_tracks, {"clusters"}},
                                     {&LooseTables::tracks, {"clusters"}},
                                     {&LooseTables::attachment, {"claim"}}}) {
    if ((schemas().*member)->name != name) continue;
    LooseTables read;
    if (is_hdf5(path)) {
      in_context(path.string(), [&, member = member, keys = keys] {
        read_group(hdf5::open_file(path), member, keys, read);
      });
    } else {
      CsvReader csv(path, {keys});
      read = read_table(csv, member);
    }
    if (read.*member) tables.*member = read.*member;
    return (read.*member).has_value();
  }
  return false;
}

}  // namespace driftlock::io

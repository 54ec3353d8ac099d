// Makes products of other programs' tables.

#include "src/io/loose_tables.hpp"

#include <driftlock/base/errors.hpp>
#include "src/io/hdf5/stored_records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace driftlock::io {
namespace {

/// Reads a table as TableReader reads a group of a file, but gives zeros for a missing column.
class LooseColumns {
 public:
  explicit LooseColumns(const Table& table) : table_(table) {}

  [[nodiscard]] std::size_t size() const { return table_.size; }
  [[nodiscard]] bool has(const std::string& name) const { return find(name) != nullptr; }

  template <class T>
  [[nodiscard]] HostArray<T> column(const std::string& name) const {
    if (!has(name)) return HostArray<T>(size(), T{});
    HostArray<T> copy;
    const auto convert = [&]<class Column>(const Column& values) {
      if constexpr (!std::is_same_v<Column, Lists>) copy.assign(values.begin(), values.end());
    };
    std::visit(convert, find(name)->values());
    return copy;
  }

  template <class Record, class Member>
  void fill(HostArray<Record>& records, Member member, const std::string& name) const {
    const auto values = column<std::remove_cvref_t<std::invoke_result_t<Member, Record&>>>(name);
    records.resize(size());
    for (std::size_t i = 0; i < size(); ++i) std::invoke(member, records[i]) = values[i];
  }

  [[nodiscard]] HostArray<std::uint32_t> below(const std::string& name, std::size_t limit) const {
    HostArray<std::uint32_t> values = column<std::uint32_t>(name);
    for (std::size_t i = 0; i < size(); ++i) require_below(i, name, values[i], limit);
    return values;
  }
  [[nodiscard]] HostArray<std::uint32_t> times(const std::string& name) const {
    return below(name, kPackedTimeMask + 1);
  }

  /// Empty lists if the column is missing.
  [[nodiscard]] Lists lists(const std::string& name) const {
    if (has(name)) return std::get<Lists>(find(name)->values());
    return {{HostArray<std::uint32_t>(size() + 1, 0), {}}};
  }

  void require_below(std::size_t record, const std::string& name, std::uint32_t value,
                     std::size_t limit) const {
    if (value < limit) return;
    throw InputError(fmt::format("{} record {}: {} has the value {}, which is not below {}",
                                 table_.name, record, name, value, limit));
  }

 private:
  [[nodiscard]] const Field* find(const std::string& name) const {
    const auto found = std::ranges::find(table_.fields, name, &Field::name);
    return found != table_.fields.end() ? &*found : nullptr;
  }

  const Table& table_;
};

/// A frame's clusters, and for each record of the table that they came from, its place among them.
struct NamedClusters {
  const Clusters& sorted;
  HostArray<ClusterId> id_of;
};

Clusters loose_clusters(const LooseColumns& table, const Detector& detector,
                        HostArray<std::uint32_t>& order) {
  const HostArray<Cluster> records = cluster_records(table);
  const HostArray<std::uint32_t> sector = table.below("sector", detector.sectors());
  const HostArray<std::uint32_t> row = table.below("row", detector.rows);
  HostArray<RowCluster> list(table.size());
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = {records[i], sector[i] * kRows + row[i]};
  Clusters clusters = sort_clusters(list, detector, &order);
  if (!table.has("labels")) return clusters;
  const Lists labels = table.lists("labels");
  clusters.labels = Lists::none();
  for (const std::uint32_t i : order) clusters.labels.push_back(labels[i]);
  return clusters;
}

Lists clusters_by_row(const LooseColumns& table, const std::string& name,
                      const NamedClusters& clusters) {
  Lists lists = table.lists(name);
  const HostArray<std::uint32_t> counts = table.column<std::uint32_t>("n_" + name);
  const bool has_counts = table.has("n_" + name);
  for (std::size_t track = 0; track < table.size(); ++track) {
    const auto list =
        Span<ClusterId>(lists.value).slice(lists.start[track], lists.start[track + 1]);
    if (has_counts && counts[track] != list.size()) {
      throw InputError(fmt::format("track {} has {} clusters, but its n_clusters is {}", track,
                                   list.size(), counts[track]));
    }
    for (ClusterId& id : list) {
      table.require_below(track, name, id, clusters.id_of.size());
      id = clusters.id_of[id];
    }
    std::ranges::sort(list, {}, [&](ClusterId id) {
      return std::pair(group_of(clusters.sorted.row_start, id) % kRows, id);
    });
  }
  return lists;
}

/// Without a column for it, a track's sector is that of its first cluster.
SectorTracks loose_sector_tracks(const LooseColumns& table, const NamedClusters& clusters,
                                 const DetectorShape& shape) {
  const HostArray<SectorTrack> records = sector_track_records(table);
  const Lists lists = clusters_by_row(table, "clusters", clusters);
  HostArray<std::uint32_t> sector = table.below("sector", shape.sectors());
  for (std::size_t i = 0; i < table.size() && !table.has("sector"); ++i) {
    if (!lists[i].empty()) sector[i] = group_of(clusters.sorted.row_start, lists[i][0]) / kRows;
  }
  HostArray<std::uint32_t> order(table.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return sector[i]; });
  SectorTracks tracks;
  for (const std::uint32_t i : order) {
    ++tracks.sector_start[sector[i]];
    tracks.records.push_back(records[i]);
    tracks.clusters.push_back(lists[i]);
  }
  counts_to_starts(tracks.sector_start);
  return tracks;
}

MergedTracks loose_merged_tracks(const LooseColumns& table, const std::optional<Table>& attachment,
                                 const NamedClusters& clusters, const DetectorShape& shape) {
  MergedTracks tracks{merged_track_records(table), clusters_by_row(table, "clusters", clusters),
                      clusters_by_row(table, "rejected_clusters", clusters),
                      HostArray<std::uint32_t>(clusters.id_of.size(), 0)};
  if (attachment && attachment->size != clusters.id_of.size()) {
    throw InputError(fmt::format("the attachment has {} claims, but there are {} clusters",
                                 attachment->size, clusters.id_of.size()));
  }
  if (attachment) {
    const auto claims = LooseColumns(*attachment).column<std::uint32_t>("claim");
    for (std::size_t i = 0; i < claims.size(); ++i)
      tracks.attachment[clusters.id_of[i]] = claims[i];
  }
  validate(tracks, shape);
  return tracks;
}

}  // namespace

void take_loose_tables(const LooseTables& tables, Frame& frame) {
  const Detector detector = frame.conditions.detector();
  HostArray<std::uint32_t> order;
  if (tables.clusters)
    frame.clusters = loose_clusters(LooseColumns(*tables.clusters), detector, order);
  if (!tables.sector_tracks && !tables.tracks) return;
  NamedClusters clusters{frame.clusters->host()};
  clusters.id_of.resize(clusters.sorted.size());
  for (ClusterId id = 0; id < clusters.id_of.size(); ++id)
    clusters.id_of[tables.clusters ? order[id] : id] = id;
  if (tables.sector_tracks)
    frame.sector_tracks =
        loose_sector_tracks(LooseColumns(*tables.sector_tracks), clusters, detector);
  if (tables.tracks)
    frame.tracks =
        loose_merged_tracks(LooseColumns(*tables.tracks), tables.attachment, clusters, detector);
}

}  // namespace driftlock::io

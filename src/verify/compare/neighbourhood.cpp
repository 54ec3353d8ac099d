#include "src/verify/compare/neighbourhood.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::verify {
namespace {

constexpr std::size_t kRecordsEachWay = 4;
constexpr float kTimeBinsEachWay = 40;

std::vector<std::vector<std::string>> texts_of(const io::Table& table, std::size_t first,
                                               std::size_t end) {
  std::vector<std::vector<std::string>> records(std::max(std::min(end, table.size), first) - first);
  for (const io::Field& field : table.fields) {
    const io::Values values = field.values();
    for (std::size_t i = 0; i < records.size(); ++i)
      io::append_text(records[i].emplace_back(), values, first + i);
  }
  return records;
}

/// Null if there are none, or if a faulty back end left their rows unreadable.
const Clusters* clusters_of(Stage stage, const Frame& frame) {
  const auto& product = stage == Stage::kDecompression ? frame.decompressed : frame.clusters;
  if (!product) return nullptr;
  const HostArray<std::uint32_t>& start = product->host().row_start;
  const bool readable = start.size() == kGlobalRows + 1 && start.front() == 0 &&
                        start.back() == product->host().size() &&
                        std::is_sorted(start.begin(), start.end());
  return readable ? &product->host() : nullptr;
}

bool holds_tracks(const io::Table& table) {
  return table.name == "sector_tracks" || table.name == "tracks" || table.name == "local_tracks" ||
         table.name == "chains";
}

const Lists& lists_of(const Frame& frame, const io::Table& table) {
  if (table.name == "tracks") return frame.tracks->host().clusters;
  if (table.name == "chains") return frame.chains->host().clusters;
  return (table.name == "local_tracks" ? frame.local_tracks : frame.sector_tracks)->host().clusters;
}

/// The clusters that a record is, or is made of.
std::vector<ClusterId> ids_of(const Frame& frame, const io::Table& table, std::size_t record) {
  if (record >= table.size) return {};
  if (table.name == "clusters" || table.name == "links" || table.name == "attachment" ||
      table.name == "dropped")
    return {static_cast<ClusterId>(record)};
  if (table.name == "tracklets") return {frame.tracklets->host().records[record].start_hit};
  if (!holds_tracks(table)) return {};
  const Lists& lists = lists_of(frame, table);
  return {lists[record].begin(), lists[record].end()};
}

std::vector<display::Spot> spots_of(const Clusters* clusters, const std::vector<ClusterId>& ids) {
  std::vector<display::Spot> spots;
  for (const ClusterId id : ids) {
    if (clusters != nullptr && id < clusters->size())
      spots.push_back(display::spot_of(*clusters, id));
  }
  return spots;
}

std::optional<display::Spot> centre_of(const std::vector<display::Spot>& a,
                                       const std::vector<display::Spot>& b) {
  const auto [in_a, in_b] = std::mismatch(
      a.begin(), a.end(), b.begin(), b.end(), [](const display::Spot& p, const display::Spot& q) {
        return p.global_row == q.global_row && p.pad == q.pad && p.time_bin == q.time_bin;
      });
  if (in_a == a.end() && in_b == b.end()) return a.empty() ? std::nullopt : std::optional(a[0]);
  if (in_a == a.end() || in_b == b.end()) return in_a == a.end() ? *in_b : *in_a;
  // Both are in order, so the earlier one is the one that the other side lacks.
  return std::pair(in_b->global_row, in_b->time_bin) < std::pair(in_a->global_row, in_a->time_bin)
             ? *in_b
             : *in_a;
}

/// The record's cell, if the table of peaks has that record.
std::vector<display::Spot> peak_of(const Frame& frame, const io::Table& table, std::size_t record) {
  if (record >= table.size) return {};
  const auto spot = [record](ConstSpan<std::uint32_t> row_start, Cell cell) {
    return display::Spot{group_of(row_start, record), static_cast<float>(pad_of(cell)),
                         static_cast<float>(time_bin_of(cell))};
  };
  if (table.name == "peak_cells")
    return {spot(frame.peak_cells->host().row_start, frame.peak_cells->host().cell[record])};
  const nn::Peaks& peaks = *frame.clusters->host().peaks;
  return {spot(peaks.row_start, peaks.records[record].cell)};
}

template <class DigitsOrClusters>
std::vector<display::Spot> spots_near(const DigitsOrClusters* all, const display::Spot& centre) {
  std::vector<display::Spot> spots;
  if (all == nullptr) return spots;
  for (std::uint32_t i = all->row_start[centre.global_row];
       i < all->row_start[centre.global_row + 1]; ++i) {
    const display::Spot spot = display::spot_of(*all, i);
    if (std::fabs(spot.time_bin - centre.time_bin) <= kTimeBinsEachWay) spots.push_back(spot);
  }
  return spots;
}

}  // namespace

Neighbourhood neighbourhood_of(Stage stage, std::size_t record, const Frame& a,
                               const io::Table& table_a, const Frame& b, const io::Table& table_b) {
  Neighbourhood near{.first_record = record - std::min(record, kRecordsEachWay)};
  for (const io::Field& field :
       (table_a.fields.size() >= table_b.fields.size() ? table_a : table_b).fields)
    near.fields.push_back(field.name);
  near.a.records = texts_of(table_a, near.first_record, record + kRecordsEachWay + 1);
  near.b.records = texts_of(table_b, near.first_record, record + kRecordsEachWay + 1);

  const Clusters* const clusters_a = clusters_of(stage, a);
  const Clusters* const clusters_b = clusters_of(stage, b);
  const std::vector<display::Spot> own_a = spots_of(clusters_a, ids_of(a, table_a, record));
  const std::vector<display::Spot> own_b = spots_of(clusters_b, ids_of(b, table_b, record));
  near.centre = centre_of(own_a, own_b);
  if (table_a.name == "peaks" || table_a.name == "peak_cells")
    near.centre = centre_of(peak_of(a, table_a, record), peak_of(b, table_b, record));
  if (!near.centre) return near;
  near.digits = spots_near(a.digits ? &a.digits->host() : nullptr, *near.centre);
  near.a.clusters = spots_near(clusters_a, *near.centre);
  near.b.clusters = spots_near(clusters_b, *near.centre);
  if (holds_tracks(table_a)) {
    near.a.track = own_a;
    near.b.track = own_b;
  }
  return near;
}

}  // namespace driftlock::verify

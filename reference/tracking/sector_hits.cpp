// Step 1 of docs/tracking.md: clusters become hits.

#include "reference/tracking/sector_hits.hpp"

#include "src/core/crowding.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace driftlock::reference {
namespace {

/// Up to here, a float holds every whole number.
constexpr std::uint32_t kMostBucketsInRow = 1U << 24;

/// Clusters ascend in time, so the crowd is counted only where kMaxCrowd more follow soon enough.
void refuse_piles(const Clusters& clusters) {
  for (std::uint32_t global_row = 0; global_row < kGlobalRows; ++global_row) {
    const ConstSpan<Cluster> row = clusters.row(global_row);
    for (std::size_t i = 0; i + kMaxCrowd < row.size(); ++i) {
      const std::uint32_t end_time = row[i].time_packed() + kCrowdTimeBins * kPositionUnits;
      if (row[i + kMaxCrowd].time_packed() >= end_time) continue;
      std::uint32_t crowd = 0;
      for (std::size_t j = i; j < row.size() && row[j].time_packed() < end_time; ++j) {
        const std::uint32_t apart = std::abs(row[j].pad_packed - row[i].pad_packed);
        crowd += apart <= kCrowdPads * kPositionUnits ? 1 : 0;
      }
      if (crowd > kMaxCrowd) refuse_crowded_cluster(clusters, clusters.row_start[global_row] + i);
    }
  }
}

}  // namespace

bool SectorHits::is_dead(std::uint32_t row, float y) const {
  if (dead_pads.empty()) return false;
  const RowGeometry& geometry = detector->row[row];
  const float pad = formulas::pad_under(y, geometry, side);
  return pad >= 0 && pad < static_cast<float>(geometry.pads) &&
         dead_pads[geometry.first_pad + static_cast<std::uint32_t>(pad)] != 0;
}

HitStore::HitStore(const Clusters& clusters, const RunSettings& run, const Calibration& calibration,
                   const Detector& detector)
    : clusters_(clusters),
      run_(run),
      calibration_(calibration),
      detector_(detector),
      y_(clusters.size() + std::size_t{kGlobalRows} * RowHits::kSentinels),
      z_(y_.size()),
      bucket_start_(clusters.size() + std::size_t{kGlobalRows}) {
  refuse_piles(clusters);
  if (run.last_time_bin != kTriggered) return;
  for (ClusterId id = 0; id < clusters.size(); ++id) {
    if (std::fabs(formulas::hit_z(clusters.records[id].time_bin(), run, detector)) >
        max_triggered_z_cm(detector)) {
      refuse_triggered_cluster(clusters, id, detector);
    }
  }
}

SectorHits HitStore::convert(std::uint32_t sector) {
  SectorHits hits{.sector = sector, .side = detector_.side_sign(sector), .detector = &detector_};
  for (std::uint32_t row = 0; row < kRows; ++row)
    hits.rows[row] = convert_row(sector * kRows + row);
  if (!calibration_.dead.empty() && sector < detector_.sectors()) {
    hits.dead_pads = {&calibration_.dead[std::size_t{sector} * detector_.sector_pads],
                      detector_.sector_pads};
  }
  return hits;
}

/// Step 1, hits.
RowHits HitStore::convert_row(std::uint32_t global_row) {
  const ConstSpan<Cluster> clusters = clusters_.row(global_row);
  const auto count = static_cast<std::uint32_t>(clusters.size());
  const ClusterId first = clusters_.row_start[global_row];
  float* y = &y_[first + std::size_t{global_row} * RowHits::kSentinels];
  float* z = &z_[first + std::size_t{global_row} * RowHits::kSentinels];
  std::uint32_t* bucket_start = &bucket_start_[std::size_t{first} + global_row];

  const RowGeometry geometry = detector_.row[global_row % kRows];
  const float side = detector_.side_sign(global_row / kRows);
  const RunSettings run = run_;
  const DetectorShape shape = detector_;
  for (std::uint32_t i = 0; i < count; ++i) {
    y[i] = formulas::hit_y(clusters[i].pad(), geometry, side);
    z[i] = formulas::hit_z(clusters[i].time_bin(), run, shape);
  }
  std::fill_n(y + count, RowHits::kSentinels, 0.0F);
  std::fill_n(z + count, RowHits::kSentinels, -std::numeric_limits<float>::infinity());

  RowHits hits{y, z, first, count, std::min(count, kMostBucketsInRow), bucket_start, 0, 0};
  if (count > 0) {
    hits.top_z = z[0];
    // The added cm keeps the divisor positive if all hits have the same z.
    hits.buckets_per_cm = static_cast<float>(hits.buckets) / (z[0] - z[count - 1] + 1);
  }
  std::fill_n(bucket_start, count + 1, count);
  for (std::uint32_t i = count; i-- > 0;) bucket_start[hits.bucket_of(z[i])] = i;
  // An empty bucket starts where the next one does.
  for (std::uint32_t bucket = count, next = count; bucket-- > 0;) {
    next = std::min({next, bucket_start[bucket], bucket_start[bucket + 1]});
    bucket_start[bucket] = next;
  }
  return hits;
}

}  // namespace driftlock::reference

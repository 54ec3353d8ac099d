#pragma once

// The hits that step 1 of docs/tracking.md makes, with an index for finding those near a given z.

#include <driftlock/core/calibration.hpp>
#include <driftlock/core/formulas/tracklet.hpp>

namespace driftlock::reference {

/// One row's hits. In the clusters' own order they already descend in z, and a search window holds
/// only a few of them, so an index over z alone and one vector compare in y beat a 2D grid.
struct RowHits {
  /// Hits of z = -infinity follow the last, so that whole vectors may be read.
  static constexpr std::uint32_t kSentinels = 16;

  const float* y;
  const float* z;
  ClusterId first_id;
  std::uint32_t count;

  /// The index cuts the row's range of z into buckets of equal height, numbered from 0 at `top_z`
  /// to `buckets`. `bucket_start` gives the first hit in or below each. There are as many buckets
  /// as hits, up to the greatest number that a float holds exactly.
  std::uint32_t buckets;
  const std::uint32_t* bucket_start;
  float top_z;
  float buckets_per_cm;

  /// A lower z never gives a lower bucket, whatever the rounding. A search needs no more than that.
  [[nodiscard]] std::uint32_t bucket_of(float at_z) const {
    return static_cast<std::uint32_t>(
        formulas::clamped((top_z - at_z) * buckets_per_cm, 0.0F, static_cast<float>(buckets)));
  }
  /// All hits before the returned one lie above `at_z`.
  [[nodiscard]] std::uint32_t scan_start(float at_z) const { return bucket_start[bucket_of(at_z)]; }

  /// Loads the whole row into the cache, if `searches` searches are likely to read most of it.
  void prefetch(std::uint32_t searches) const {
    constexpr std::uint32_t kPerLine = 16;  // Values in a cache line of 64 bytes.
    constexpr int kIntoSecondLevel = 2;
    if (count > searches * kPerLine / 2) return;
    for (std::uint32_t i = 0; i < count; i += kPerLine) {
      __builtin_prefetch(y + i, 0, kIntoSecondLevel);
      __builtin_prefetch(z + i, 0, kIntoSecondLevel);
      __builtin_prefetch(bucket_start + i, 0, kIntoSecondLevel);
    }
  }
};

/// A sector's clusters as hits.
struct SectorHits {
  std::uint32_t sector;
  float side;
  const Detector* detector;
  std::array<RowHits, kRows> rows;
  /// A flag for each pad of the sector. It is empty if the calibration has no dead pads.
  ConstSpan<std::uint8_t> dead_pads;

  [[nodiscard]] ClusterId first_id() const { return rows.front().first_id; }
  [[nodiscard]] std::uint32_t count() const {
    return rows.back().first_id + rows.back().count - first_id();
  }
  [[nodiscard]] formulas::Point point(std::uint32_t row, ClusterId id) const {
    const std::uint32_t i = id - rows[row].first_id;
    return {detector->row[row].x_cm, rows[row].y[i], rows[row].z[i]};
  }
  /// Whether a dead pad lies under `y`.
  [[nodiscard]] bool is_dead(std::uint32_t row, float y) const;
};

/// The memory behind the hits of all sectors.
class HitStore {
 public:
  /// Throws InputError for a pile of hits, or a triggered frame with one far outside the detector.
  HitStore(const Clusters& clusters, const RunSettings& run, const Calibration& calibration,
           const Detector& detector);

  /// Converts and indexes one sector. Different sectors may be converted at the same time.
  SectorHits convert(std::uint32_t sector);

 private:
  RowHits convert_row(std::uint32_t global_row);

  const Clusters& clusters_;
  RunSettings run_;
  const Calibration& calibration_;
  const Detector& detector_;
  HostArray<float> y_, z_;
  HostArray<std::uint32_t> bucket_start_;
};

}  // namespace driftlock::reference

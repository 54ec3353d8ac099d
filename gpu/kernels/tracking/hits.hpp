#pragma once

#include <driftlock/core/formulas/tracklet.hpp>
#include <driftlock/gpu/kernels/stages.hpp>
#include <driftlock/gpu/runtime/launch.hpp>

namespace driftlock::gpu {

using formulas::Point;
using Position = formulas::YZ<float>;

/// A row with its index. Clusters already descend in z, so the index is over z alone: one bucket
/// per hit, which holds the first hit at or below the bucket's top.
struct RowDescriptor {
  RowGeometry geometry;
  ClusterId first, last;
  std::uint32_t first_bucket;
  float top_z;
  float buckets_per_cm;

  /// Never falls as z does, whatever the rounding.
  __device__ std::uint32_t bucket_of(float z) const {
    const auto count = static_cast<float>(last - first);
    const auto bucket =
        static_cast<std::uint32_t>(formulas::clamped((top_z - z) * buckets_per_cm, 0.0F, count));
    return first_bucket + (bucket < last - first ? bucket : last - first);
  }
};

/// The clusters as hits, under the clusters' own ids.
struct HitsView {
  ConstSpan<RowDescriptor> rows;  ///< By global row.
  ConstSpan<Position> position;
  ConstSpan<std::uint16_t> global_row;
  ConstSpan<ClusterId> bucket_start;
  ConstSpan<std::uint8_t> dead_pads;  ///< Empty if there is none.

  /// Calls `visit(id, position)` for the row's hits from `top` down to `bottom`, by ascending id.
  template <class Visit>
  __device__ void for_each_between(const RowDescriptor& row, float top, float bottom,
                                   Visit visit) const {
    for (ClusterId id = bucket_start[row.bucket_of(top)]; id < row.last; ++id) {
      const Position hit = position[id];
      if (hit.z < bottom) return;
      if (hit.z <= top) visit(id, hit);
    }
  }
};

struct Hits {
  DeviceArray<RowDescriptor> rows;
  DeviceArray<Position> position;
  DeviceArray<std::uint16_t> global_row;
  DeviceArray<ClusterId> bucket_start;
  DeviceArray<std::uint8_t> dead_pads;

  [[nodiscard]] HitsView view() const {
    return {rows, position, global_row, bucket_start, dead_pads};
  }
};

/// Throws InputError for a triggered frame with a hit far outside the detector.
Hits convert_hits(Stream& stream, Geometry geometry, const DeviceClusters& clusters,
                  const Conditions& conditions);

}  // namespace driftlock::gpu

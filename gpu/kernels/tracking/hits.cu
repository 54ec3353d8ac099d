#include <driftlock/gpu/kernels/tracking/hits.hpp>

#include <driftlock/gpu/primitives/search.hpp>

namespace driftlock::gpu {
namespace {

__global__ void place_hits(Geometry geometry, ClustersView clusters, RunSettings run,
                           Span<Whole<Position>> position, Span<std::uint16_t> global_row,
                           Span<ClusterId> first_outside) {
  const std::size_t id = global_thread_index();
  if (id >= position.size()) return;
  const std::uint32_t row = find_group(clusters.row_start, id);
  const Cluster cluster = clusters.records[id];
  const float z = formulas::hit_z(cluster.time_bin(), run);
  position[id] =
      Position{formulas::hit_y(cluster.pad(), geometry[row % kRows], side_sign(row / kRows)), z};
  global_row[id] = row;
  if (run.last_time_bin == kTriggered && formulas::absolute(z) > kMaxTriggeredZCm) {
    atomicMin(&first_outside[0], static_cast<ClusterId>(id));
  }
}

__global__ void describe_rows(Geometry geometry, ConstSpan<std::uint32_t> row_start,
                              ConstSpan<Whole<Position>> position, Span<RowDescriptor> rows,
                              Span<ClusterId> bucket_start) {
  const std::size_t i = global_thread_index();
  if (i >= rows.size()) return;
  RowDescriptor row{geometry[i % kRows],
                    row_start[i],
                    row_start[i + 1],
                    static_cast<std::uint32_t>(row_start[i] + i),
                    0,
                    0};
  if (row.first < row.last) {
    row.top_z = position[row.first].get().z;
    row.buckets_per_cm =
        static_cast<float>(row.last - row.first) / (row.top_z - position[row.last - 1].get().z + 1);
  }
  rows[i] = row;
  bucket_start[row.first_bucket] = row.first;
}

/// Each hit fills the buckets that start just after it.
__global__ void fill_buckets(ConstSpan<RowDescriptor> rows, ConstSpan<Whole<Position>> position,
                             ConstSpan<std::uint16_t> global_row, Span<ClusterId> bucket_start) {
  const std::size_t id = global_thread_index();
  if (id >= position.size()) return;
  const RowDescriptor& row = rows[global_row[id]];
  const std::uint32_t through = id + 1 < row.last ? row.bucket_of(position[id + 1].get().z)
                                                  : row.first_bucket + (row.last - row.first);
  for (std::uint32_t bucket = row.bucket_of(position[id].get().z) + 1; bucket <= through;
       ++bucket) {
    bucket_start[bucket] = id + 1;
  }
}

}  // namespace

Hits convert_hits(Stream& stream, Geometry geometry, const DeviceClusters& clusters,
                  const Conditions& conditions) {
  const std::size_t count = clusters.records.size();
  Hits hits{{stream, kGlobalRows, "row descriptors"},
            {stream, count, "hit positions"},
            {stream, count, "hit rows"},
            {stream, count + kGlobalRows, "bucket starts"},
            {stream, conditions.calibration.dead, "dead pads"}};
  const RunSettings& run = conditions.settings.run;
  auto first_outside = no_indices(stream, 1, "first hit outside");
  launch(place_hits, one_thread_per(count), stream, geometry, clusters.view(), run, hits.positions,
         hits.global_row, first_outside);
  if (run.last_time_bin == kTriggered) {
    const ClusterId outside = first_outside.read(0);
    if (outside != kNoIndex) refuse_triggered_cluster(download(clusters), outside);
  }
  launch(describe_rows, one_thread_per(kGlobalRows), stream, geometry, clusters.row_start,
         hits.positions, hits.rows, hits.bucket_start);
  launch(fill_buckets, one_thread_per(count), stream, hits.rows, hits.positions, hits.global_row,
         hits.bucket_start);
  return hits;
}

}  // namespace driftlock::gpu

#include <driftlock/reference/clustering/row_image.hpp>
#include <driftlock/reference/parallel.hpp>
#include <driftlock/reference/stages.hpp>

#include <tbb/enumerable_thread_specific.h>

namespace driftlock::reference {

Clusters find_clusters(const Digits& digits, const Conditions& conditions, SimdTarget simd) {
  check_clustering_input(digits, conditions);
  const Fragments fragments(conditions.settings.run, conditions.settings.cluster);

  std::vector<RowResult> rows(kGlobalRows);
  tbb::enumerable_thread_specific<RowScratch> scratch;
  for_each_index(kGlobalRows, [&](std::uint32_t row) {
    if (digits.row_start[row] == digits.row_start[row + 1]) return;
    find_row_clusters({digits, conditions, fragments, row}, scratch.local(), rows[row], simd);
  });

  Clusters clusters;
  if (conditions.settings.cluster.labels) clusters.labels = Lists::none();
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    if (rows[row].first_bad_digit != kNoIndex) {
      refuse_digit(digits, rows[row].first_bad_digit, fragments.time_limit());
    }
    clusters.row_start[row] = static_cast<std::uint32_t>(rows[row].records.size());
    clusters.labels.append(rows[row].labels);
  }
  counts_to_starts(clusters.row_start);
  clusters.records.resize(clusters.row_start.back());
  for_each_index(kGlobalRows, [&](std::uint32_t row) {
    std::copy(rows[row].records.begin(), rows[row].records.end(),
              clusters.records.begin() + clusters.row_start[row]);
    rows[row] = {};  // Freed here, and not by one thread at the end.
  });
  return clusters;
}

}  // namespace driftlock::reference

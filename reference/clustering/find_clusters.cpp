// Runs docs/clustering.md on a frame, with one task for each row. With the neural finder, a second
// pass over the rows runs docs/neural.md, since a window needs the rows around its own.

#include "reference/clustering/given_peaks.hpp"
#include "reference/nn/neural_finder.hpp"
#include "reference/parallel.hpp"
#include "reference/stages.hpp"

#include <tbb/enumerable_thread_specific.h>

namespace driftlock::reference {
namespace {

nn::Peaks join_peaks(const std::vector<RowResult>& rows) {
  nn::Peaks peaks;
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    const RowResult& own = rows[row];
    peaks.records.insert(peaks.records.end(), own.peaks.begin(), own.peaks.end());
    peaks.scores.insert(peaks.scores.end(), own.scores.begin(), own.scores.end());
    peaks.windows.insert(peaks.windows.end(), own.windows.begin(), own.windows.end());
    peaks.row_start[row + 1] = peaks.size();
  }
  return peaks;
}

PeakCells join_peak_cells(const std::vector<RowResult>& rows) {
  PeakCells peaks;
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    peaks.cell.insert(peaks.cell.end(), rows[row].peak_cells.begin(), rows[row].peak_cells.end());
    peaks.row_start[row + 1] = peaks.size();
  }
  return peaks;
}

/// Step 9, order: the rows are sorted already, and follow one another.
Clusters join(std::vector<RowResult>& rows, const Settings& settings) {
  Clusters clusters;
  if (settings.cluster.labels) clusters.labels = Lists::none();
  if (settings.nn.enabled && nn::keeps_peaks(settings)) clusters.peaks = join_peaks(rows);
  if (settings.processing.trace) clusters.trace = join_peak_cells(rows);
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    clusters.row_start[row] = static_cast<std::uint32_t>(rows[row].records.size());
    clusters.labels.append(rows[row].labels);
  }
  counts_to_starts(clusters.row_start);
  clusters.records.resize(clusters.row_start.back());
  for_each_index(kGlobalRows, [&](std::uint32_t row) {
    std::copy(rows[row].records.begin(), rows[row].records.end(),
              clusters.records.begin() + clusters.row_start[row]);
    rows[row] = {};  // Each task frees its own row, so that this is done in parallel.
  });
  return clusters;
}

/// Does `task` for each row in place of its own. `surveys` is empty without the neural finder.
std::vector<RowResult> find_in_rows(const RowTask& task, Span<RowSurvey> surveys, SimdTarget simd) {
  const Digits& digits = task.digits;
  std::vector<RowResult> rows(kGlobalRows);
  tbb::enumerable_thread_specific<RowScratch> scratch;
  for_each_index(kGlobalRows, [&](std::uint32_t row) {
    if (digits.row_start[row] == digits.row_start[row + 1]) return;
    RowTask own = task;
    own.global_row = row;
    find_row_clusters(own, scratch.local(), rows[row], surveys.empty() ? nullptr : &surveys[row],
                      simd);
  });
  for (const RowResult& row : rows) {
    if (row.first_bad_digit != kNoIndex)
      refuse_digit(digits, row.first_bad_digit, task.fragments.time_limit(), task.detector);
  }
  return rows;
}

}  // namespace

PeakCells find_peak_cells(const Digits& digits, const Conditions& conditions, SimdTarget simd) {
  check_clustering_input(digits, conditions);
  const Detector detector = conditions.detector();
  const Fragments fragments(conditions.settings.run, conditions.settings.cluster);
  return join_peak_cells(
      find_in_rows({digits, conditions, detector, fragments, 0, nullptr, true}, {}, simd));
}

Clusters find_clusters(const Digits& digits, const Conditions& conditions, SimdTarget simd,
                       const PeakCells* peaks) {
  check_clustering_input(digits, conditions);
  const Detector detector = conditions.detector();
  const Fragments fragments(conditions.settings.run, conditions.settings.cluster);
  if (peaks != nullptr) {
    check_digits(digits, fragments.time_limit(), detector);
    validate(*peaks, digits);
    refuse_empty_peaks(*peaks, digits, conditions.calibration, detector);
  }
  std::optional<NeuralFinder> neural;
  if (conditions.settings.nn.enabled) neural.emplace(conditions, simd);

  std::vector<RowSurvey> surveys(neural ? kGlobalRows : 0);
  std::vector<RowResult> rows =
      find_in_rows({digits, conditions, detector, fragments, 0, peaks}, surveys, simd);

  tbb::enumerable_thread_specific<NeuralScratch> neural_scratch;
  for_each_index(surveys.size(), [&](std::uint32_t row) {
    if (surveys[row].peaks.empty()) return;
    neural->find({digits, conditions, detector, fragments, row}, surveys, neural_scratch.local(),
                 rows[row]);
  });
  return join(rows, conditions.settings);
}

}  // namespace driftlock::reference

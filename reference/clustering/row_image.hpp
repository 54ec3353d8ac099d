#pragma once

// The data on which the reference runs docs/clustering.md. A row is cut into tiles along time, and
// each tile's digits are scattered into a small image. Every pass walks a list of digits, and never
// the whole image, so the work grows with the digits and not with the volume.
//
// A cell's *place* is `time_bin * kStride + pad`. A place in the row counts from time bin 0, and a
// place in the image from the image's first bin. We chose the sizes below, and no result depends on
// them.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/fragments.hpp>

namespace driftlock::reference {

/// The most time bins that a tile owns.
inline constexpr std::int32_t kTileBins = 256;
/// Image cells per time bin: the widest row, and a gap that separates it from the next bin's. It
/// is an odd number of cache lines, so that the bins spread over all sets of the cache.
inline constexpr std::int32_t kStride = 272;
static_assert(kStride >= std::int32_t{kMostPadsInRow} + 6);
/// The image has this many empty bins beyond each halo, since the passes read around every digit.
inline constexpr std::int32_t kMarginBins = 4;
/// Lists have this many spare elements, so that the widest SIMD vector may pass their end.
inline constexpr std::size_t kListSlack = 32;

/// The fields of an image cell, which is 0 if the cell has no digit. As integers, candidates are
/// greater than all other cells, and are ordered by charge among themselves.
namespace cell_bits {
inline constexpr std::int32_t kOuterPeaks = 0xF;  ///< Peaks that reach the cell over a bridge.
inline constexpr std::int32_t kInnerShift = 4;
inline constexpr std::int32_t kInnerPeaks = 7 << kInnerShift;  ///< Adjacent peaks; 1 for a peak.
inline constexpr std::int32_t kPresent = 1 << 8;
inline constexpr std::int32_t kBridgeShift = 9;
inline constexpr std::int32_t kBridge = 1 << kBridgeShift;
inline constexpr std::int32_t kNoisy = 1 << 10;
inline constexpr std::int32_t kChargeShift = 16;
inline constexpr std::int32_t kBelowCharge = (1 << kChargeShift) - 1;
inline constexpr std::int32_t kCharge = 0x3FFF << kChargeShift;
inline constexpr std::int32_t kCandidate = 1 << 30;
}  // namespace cell_bits

constexpr std::int32_t charge_of(std::int32_t cell) {
  return (cell & cell_bits::kCharge) >> cell_bits::kChargeShift;
}

/// How many peaks the cell's charge is divided among.
constexpr std::int32_t sharers_of(std::int32_t cell) {
  const std::int32_t inner = (cell & cell_bits::kInnerPeaks) >> cell_bits::kInnerShift;
  return inner > 0 ? inner : cell & cell_bits::kOuterPeaks;
}

constexpr std::int32_t share_of(std::int32_t cell) {
  return sharers_of(cell) > 1 ? charge_of(cell) / sharers_of(cell) : charge_of(cell);
}

constexpr std::int32_t value_of(std::int32_t cell, bool shared) {
  return shared ? share_of(cell) : charge_of(cell);
}

constexpr std::int32_t sign_of(std::int32_t value) { return (value > 0) - (value < 0); }

/// A cluster and its origin, in 16 bytes that move together while the row is sorted.
struct FoundCluster {
  Cluster record;
  /// The peak's place in the image. Once a tile's truth labels have been collected, the image is
  /// gone, and this is the index of the cluster's list of labels.
  std::int32_t source;
};

/// One thread's working memory.
struct RowScratch {
  /// All zero between tiles.
  HostArray<std::int32_t> image = HostArray<std::int32_t>(
      (kTileBins + 2 * (kHaloBins + kMarginBins)) * std::size_t{kStride}, 0);

  /// For each of the row's digits, its place in the row and its image cell. The digits start at
  /// index 1, so that the first has a predecessor to compare with.
  HostArray<std::int32_t> place, cell;
  /// Places in the image.
  HostArray<std::int32_t> contenders, candidates, peaks;
  /// The row's clusters so far are the first `found_count`.
  HostArray<FoundCluster> found;
  std::size_t found_count = 0;
};

/// The inputs for clustering one row.
struct RowTask {
  const Digits& digits;
  const Conditions& conditions;
  const Detector& detector;
  const Fragments& fragments;
  std::uint32_t global_row;
  /// If these are given, they take the place of the peaks of step 5.
  const PeakCells* given_peaks = nullptr;
  /// Whether the work ends with step 5.
  bool wants_only_peaks = false;

  /// It is 0 in a row that the detector lacks.
  [[nodiscard]] std::uint32_t pads() const { return detector.pads_in(global_row); }
};

struct RowResult {
  std::vector<Cluster> records;
  Lists labels;
  std::uint32_t first_bad_digit = kNoIndex;
  /// The row's peaks, if only they are wanted, or a trace is.
  std::vector<Cell> peak_cells;
  /// The row's part of nn::Peaks.
  std::vector<nn::Peak> peaks;
  HostArray<float> scores, windows;
};

struct RowSurvey;

/// Clusters one row. If it is given a `survey`, it fills that for the neural finder and leaves
/// `result` without clusters. A bad digit is noted in `result` and not thrown, so that the caller
/// can report the first of the whole frame.
void find_row_clusters(const RowTask& task, RowScratch& scratch, RowResult& result,
                       RowSurvey* survey, SimdTarget simd);

}  // namespace driftlock::reference

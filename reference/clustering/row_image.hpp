#pragma once

// The cluster finder's view of one pad row. A row is cut into tiles along time, and each tile's
// digits are scattered into a small image. Every pass walks a list, never the image, so the work
// follows the digits and not the volume.

#include <driftlock/core/backend.hpp>
#include <driftlock/core/fragments.hpp>

namespace driftlock::reference {

inline constexpr std::int32_t kTileBins = 256;
/// Image cells per time bin: the widest row, and a gap that separates it from the next bin's.
inline constexpr std::int32_t kStride = 144;
/// The passes read this many bins beyond the halo.
inline constexpr std::int32_t kMarginBins = 4;
/// Lists have room for one more of the widest SIMD vectors.
inline constexpr std::size_t kListSlack = 32;

/// The fields of an image cell. An absent cell is 0. Candidates compare greater than all other
/// cells, and among themselves by charge.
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

/// A cluster, and its position among the row's label lists.
struct FoundCluster {
  Cluster record;
  std::int32_t source;
};

/// One thread's working memory. A place is `time_bin * kStride + pad`.
struct RowScratch {
  /// All zero between tiles.
  HostArray<std::int32_t> image = HostArray<std::int32_t>(
      (kTileBins + 2 * (kHaloBins + kMarginBins)) * std::size_t{kStride}, 0);

  /// For each of the row's digits, from index 1, its place in the row and its image cell.
  HostArray<std::int32_t> place, cell;
  /// Places in the image.
  HostArray<std::int32_t> survivors, candidates, peaks;
  /// `source` is the peak's place in the image until the labels have been collected.
  HostArray<FoundCluster> found;
  std::size_t found_count = 0;
};

/// One row's share of the clustering stage.
struct RowTask {
  const Digits& digits;
  const Conditions& conditions;
  const Fragments& fragments;
  std::uint32_t global_row;
};

struct RowResult {
  std::vector<Cluster> records;
  Lists labels;
  std::uint32_t first_bad_digit = kNoIndex;
  /// The row's part of nn::Peaks.
  std::vector<nn::Peak> peaks;
  HostArray<float> scores, windows;
};

struct RowSurvey;

/// With a `survey`, it fills that and makes no clusters. It throws nothing for bad digits, so that
/// the caller can report the frame's first.
void find_row_clusters(const RowTask& task, RowScratch& scratch, RowResult& result,
                       RowSurvey* survey, SimdTarget simd);

}  // namespace driftlock::reference

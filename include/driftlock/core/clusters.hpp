#pragma once

#include <driftlock/core/geometry.hpp>
#include <driftlock/core/lists.hpp>
#include <driftlock/core/nn/peaks.hpp>
#include <driftlock/core/peak_cells.hpp>
#include <driftlock/core/stage_settings.hpp>

#include <bit>
#include <optional>

namespace driftlock {

static_assert(std::endian::native == std::endian::little, "stored records are little-endian");

/// A cluster's position in the canonical order of its frame.
using ClusterId = std::uint32_t;

inline constexpr std::uint32_t kPositionUnits = 64;  ///< Per pad and per time bin.
inline constexpr std::uint32_t kWidthUnits = 32;
inline constexpr std::uint32_t kPackedTimeMask = 0xFFFFFF;

inline constexpr std::uint32_t kFlagSplitPad = 1;
inline constexpr std::uint32_t kFlagSplitTime = 2;
inline constexpr std::uint32_t kFlagEdge = 4;
inline constexpr std::uint32_t kFlagSingle = 8;

/// The 12-byte record of O2. Its sector and row follow from its place in the frame.
struct Cluster {
  std::uint32_t time_and_flags;
  std::uint16_t pad_packed;
  std::uint8_t sigma_time_packed;
  std::uint8_t sigma_pad_packed;
  std::uint16_t qmax;
  std::uint16_t qtot;

  DRIFTLOCK_HOST_DEVICE constexpr std::uint32_t time_packed() const {
    return time_and_flags & kPackedTimeMask;
  }
  DRIFTLOCK_HOST_DEVICE constexpr std::uint8_t flags() const {
    return static_cast<std::uint8_t>(time_and_flags >> 24);
  }
  DRIFTLOCK_HOST_DEVICE constexpr void set_time_and_flags(std::uint32_t time, std::uint32_t flags) {
    time_and_flags = (time & kPackedTimeMask) | flags << 24;
  }
  DRIFTLOCK_HOST_DEVICE constexpr float time_bin() const {
    return static_cast<float>(time_packed()) / kPositionUnits;
  }
  DRIFTLOCK_HOST_DEVICE constexpr float pad() const {
    return static_cast<float>(pad_packed) / kPositionUnits;
  }
  bool operator==(const Cluster&) const = default;
};
static_assert(sizeof(Cluster) == 12);

/// A cluster that knows where it is. On a GPU, its 16 bytes can move in one instruction.
struct RowCluster {
  Cluster record;
  std::uint32_t global_row;

  DRIFTLOCK_HOST_DEVICE std::uint32_t sector() const { return global_row / kRows; }
};

/// The clusters of a frame in canonical order: by sector, row, time, pad, time width, pad width,
/// peak charge, total charge and flags.
struct Clusters {
  /// The first cluster of each global row, and the total.
  HostArray<std::uint32_t> row_start = HostArray<std::uint32_t>(kGlobalRows + 1, 0);
  HostArray<Cluster> records;
  /// For each cluster the particles that made its digits.
  Lists labels;
  /// From the neural finder, if `nn::keeps_peaks`.
  std::optional<nn::Peaks> peaks;
  /// With `processing.trace`, the peaks that the clusters were built from, if the back end tells.
  std::optional<PeakCells> trace;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(records.size()); }
  [[nodiscard]] ConstSpan<Cluster> row(std::uint32_t global_row) const {
    return ConstSpan<Cluster>(records).slice(row_start[global_row], row_start[global_row + 1]);
  }
  /// The trace does not count.
  bool operator==(const Clusters& other) const {
    return row_start == other.row_start && records == other.records && labels == other.labels &&
           peaks == other.peaks;
  }
};

/// Sorts clusters into a frame. Equal ones keep their order. `order`, if given, receives the
/// position in `list` of each sorted cluster. Throws InputError for one that lies outside its row.
Clusters sort_clusters(ConstSpan<RowCluster> list, const Detector& detector DRIFTLOCK_OR_ALICE,
                       HostArray<std::uint32_t>* order = nullptr);
#ifndef DRIFTLOCK_ANY_DETECTOR
inline Clusters sort_clusters(ConstSpan<RowCluster> list, HostArray<std::uint32_t>* order) {
  return sort_clusters(list, Detector(), order);
}
#endif

/// Throws InputError unless the clusters lie inside their rows and in canonical order. Stages
/// rely on this, so clusters from outside the program pass here first.
void validate(const Clusters& clusters, const Detector& detector DRIFTLOCK_OR_ALICE);

/// Triggered hits further than this from the central electrode are refused.
DRIFTLOCK_HOST_DEVICE constexpr float max_triggered_z_cm(const DetectorShape& shape) {
  return shape.drift_length_cm + 50;
}

/// Throws the InputError for the first cluster beyond that.
[[noreturn]] void refuse_triggered_cluster(const Clusters& clusters, ClusterId id,
                                           const DetectorShape& shape DRIFTLOCK_OR_ALICE);

}  // namespace driftlock

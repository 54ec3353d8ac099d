#pragma once

// What the networks are given for a peak, and what they make of it: steps 1, 3 and 4 of
// docs/neural.md.

#include <driftlock/core/digits.hpp>

namespace driftlock {
struct Settings;
}

namespace driftlock::nn {

/// The first row beyond the inner chamber. No window reaches across that gap.
DRIFTLOCK_HOST_DEVICE constexpr int first_outer_row(const DetectorShape& shape) {
  return static_cast<int>(shape.chamber_start[1]);
}
#ifndef DRIFTLOCK_ANY_DETECTOR
inline constexpr int kFirstOuterRow = first_outer_row(DetectorShape());  ///< ALICE's.
#endif

/// A window's index data are the peak's sector, row and pad.
inline constexpr int kIndexValues = 3;

/// A cluster's record has 16 bits for its total charge, so an estimate is clamped to this.
inline constexpr float kLargestTotalAdc = 65535.0F;

/// The extent of a network's input: cells by row, pad and time, and then the index data.
struct Window {
  explicit Window(const NnSettings& settings)
      : rows(2 * settings.half_rows + 1),
        pads(2 * settings.half_pads + 1),
        bins(2 * settings.half_bins + 1),
        index_values(settings.index_data ? kIndexValues : 0) {}

  [[nodiscard]] DRIFTLOCK_HOST_DEVICE std::uint32_t cells() const { return rows * pads * bins; }
  [[nodiscard]] DRIFTLOCK_HOST_DEVICE std::uint32_t size() const { return cells() + index_values; }

  std::uint32_t rows, pads, bins, index_values;
};

/// The classifier's decision on a peak. It has nothing to do with truth labels.
enum Label : std::uint8_t { kRejected, kOneCluster, kTwoClusters };

/// A regressor's five values for one cluster.
struct Estimate {
  float pad_offset, time_offset;  ///< From the peak, in pads and time bins.
  float sigma_pad, sigma_time;    ///< Standard deviations, in pads and time bins.
  float charge_ratio;             ///< The total charge divided by the peak's.

  bool operator==(const Estimate&) const = default;
};

inline constexpr std::uint32_t kEstimateFields = 5;
inline constexpr std::array<float Estimate::*, kEstimateFields> kEstimateMembers{
    &Estimate::pad_offset, &Estimate::time_offset, &Estimate::sigma_pad, &Estimate::sigma_time,
    &Estimate::charge_ratio};
inline constexpr std::array<const char*, kEstimateFields> kEstimateNames{
    "pad_offset", "time_offset", "sigma_pad", "sigma_time", "charge_ratio"};
inline constexpr std::array<const char*, kEstimateFields> kEstimateUnits{"pad", "time bin", "pad",
                                                                         "time bin", ""};

struct Peak {
  Cell cell;
  std::uint16_t charge;  ///< In formulas::kChargeUnits.
  std::uint8_t label;
  std::uint8_t estimated;  ///< How many of the estimates a regressor has given. The rest are 0.
  std::array<Estimate, 2> estimates;

  bool operator==(const Peak&) const = default;
};
static_assert(sizeof(Peak) == 48);

/// The peaks of a frame in the order of their digits, with the networks' raw outputs.
struct Peaks {
  HostArray<std::uint32_t> row_start = HostArray<std::uint32_t>(kGlobalRows + 1, 0);
  HostArray<Peak> records;
  /// The classifier's outputs, as one line of equal length for each peak. Without a classifier, it
  /// is empty.
  HostArray<float> scores;
  /// Each peak's window, if `processing.traceWindows` is on.
  HostArray<float> windows;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(records.size()); }
  /// The width of a line of `scores` or of `windows`.
  [[nodiscard]] std::size_t width_of(const HostArray<float>& lines) const {
    return records.empty() ? 0 : lines.size() / records.size();
  }
  bool operator==(const Peaks&) const = default;
};

/// Throws InputError unless the columns have matching lengths.
void check_layout(const Peaks& peaks);

/// Whether truth labels are chosen by the cells' shares, and not by their whole charges. They
/// follow whichever of the two the cluster was measured from.
bool labels_follow_shares(const Settings& settings);

/// Whether the clusters come with their Peaks.
bool keeps_peaks(const Settings& settings);

}  // namespace driftlock::nn

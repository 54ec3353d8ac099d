#pragma once

// What the networks are given for a peak, and what they make of it.

#include <driftlock/core/digits.hpp>

namespace driftlock::nn {

/// The first row beyond the inner chamber. No window reaches across that gap.
inline constexpr int kFirstOuterRow = 63;

/// The extent of a network's input: cells by row, pad and time, and then the index data.
struct Window {
  explicit Window(const NnSettings& settings)
      : rows(2 * settings.half_rows + 1),
        pads(2 * settings.half_pads + 1),
        bins(2 * settings.half_bins + 1),
        index_values(settings.index_data ? 3 : 0) {}

  [[nodiscard]] DRIFTLOCK_HOST_DEVICE std::uint32_t cells() const { return rows * pads * bins; }
  [[nodiscard]] DRIFTLOCK_HOST_DEVICE std::uint32_t size() const { return cells() + index_values; }

  std::uint32_t rows, pads, bins, index_values;
};

enum Label : std::uint8_t { kRejected, kOneCluster, kTwoClusters };

/// A regressor's five values for one cluster.
struct Estimate {
  float pad_offset, time_offset;  ///< From the peak.
  float sigma_pad, sigma_time;
  float charge_ratio;  ///< Total over peak charge.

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
  /// A line for each peak, as wide as the classifier; empty without one.
  HostArray<float> scores;
  /// A line for each peak with `processing.traceWindows`, and else empty.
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

/// Truth labels come from the cells as the cluster's estimator sees them.
inline bool labels_follow_shares(const Settings& settings) {
  return !settings.nn.enabled || settings.nn.classical_estimate || settings.nn.share_first;
}

/// Whether the clusters come with their Peaks.
inline bool keeps_peaks(const Settings& settings) {
  return settings.nn.keep_scores || settings.processing.trace || settings.processing.trace_windows;
}

}  // namespace driftlock::nn

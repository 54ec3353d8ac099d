#pragma once

// Steps 3 to 8 and 10 of docs/clustering.md, each as a question about a cell. As on that page, `a`
// is an offset in pads, `b` an offset in time bins, and `q` a cell's charge. The constants are
// spelled out here again, so that a wrong one in the back ends shows.

#include <driftlock/properties/oracles.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>

namespace driftlock::oracle {

/// A cell of a row. Cells are ordered by time bin, and then by pad.
struct At {
  int time, pad;

  [[nodiscard]] At plus(int a, int b) const { return {time + b, pad + a}; }
  bool operator<(const At& other) const {
    return std::tie(time, pad) < std::tie(other.time, other.pad);
  }
};

inline int sgn(int value) { return (value > 0) - (value < 0); }
inline bool is_inner(int a, int b) { return std::abs(a) <= 1 && std::abs(b) <= 1; }

/// A quantised digit, with its truth labels.
struct Sample {
  int charge;
  std::vector<std::uint32_t> labels;
};

/// A cluster, with its truth labels.
struct Found {
  Cluster record;
  std::vector<std::uint32_t> labels;
};

/// One fragment of one row, with everything outside it absent.
struct Image {
  // The units of O2's cluster finder and of its record.
  static constexpr int kAdc = 16;               ///< One ADC count, in the unit of `q`.
  static constexpr int kWholeFraction = 255;    ///< A `valley_fraction` of the whole charge.
  static constexpr int kFullOccupancy = 1000;   ///< A `noisy_occupancy` of all bins.
  static constexpr double kPositionSteps = 64;  ///< In one pad or time bin.
  static constexpr double kWidthSteps = 32;     ///< In one pad or time bin.

  const ClusterSettings& s;
  int pads;
  int owned_start, owned_end;  ///< The time bins whose peaks this fragment turns into clusters.
  std::map<At, Sample> cells;
  std::set<int> noisy;  ///< The pads that are noisy in this fragment or an earlier one.
  std::set<At> peaks;

  [[nodiscard]] int q(At c) const { return cells.contains(c) ? cells.at(c).charge : 0; }

  /// Step 3, noisy pads: whether the pad is noisy in the bins from `first_bin` to before `end_bin`.
  [[nodiscard]] bool is_noisy(int pad, int first_bin, int end_bin) const {
    int bins = 0;
    int longest = 0;
    int largest = 0;
    for (const auto& [c, sample] : cells) {
      if (c.pad != pad || c.time < first_bin || c.time >= end_bin || sample.charge == 0) continue;
      int run = 0;
      while (c.time + run < end_bin && q(c.plus(0, run)) > 0) ++run;
      ++bins;
      longest = std::max(longest, run);
      largest = std::max(largest, sample.charge);
    }
    const int limit = s.noisy_occupancy * (end_bin - first_bin) / kFullOccupancy;
    return (s.noisy_exemption == 0 || largest < kAdc * s.noisy_exemption) &&
           ((limit > 0 && bins >= limit) || (s.noisy_run > 0 && longest >= s.noisy_run));
  }

  /// Step 4, candidates.
  [[nodiscard]] bool is_candidate(At c) const {
    const int own = q(c);
    return !noisy.contains(c.pad) && own / kAdc > s.peak_cut && own >= q(c.plus(-1, -1)) &&
           own >= q(c.plus(-1, 0)) && own >= q(c.plus(-1, 1)) && own >= q(c.plus(0, -1)) &&
           own > q(c.plus(0, 1)) && own > q(c.plus(1, -1)) && own > q(c.plus(1, 0)) &&
           own > q(c.plus(1, 1));
  }

  /// Step 5, peaks.
  [[nodiscard]] bool is_peak(At c) const {
    const auto is_valley = [&](int a, int b) {
      const int depth = q(c) - q(c.plus(a, b));
      return depth > kAdc * s.valley_depth && kWholeFraction * depth > s.valley_fraction * q(c);
    };
    bool peak = is_candidate(c);
    for (int a = -2; peak && a <= 2; ++a) {
      for (int b = -3; b <= 3; ++b) {
        if (!is_candidate(c.plus(a, b)) || q(c.plus(a, b)) <= q(c)) continue;
        peak &= is_valley(sgn(a), sgn(b)) || (std::abs(b) == 3 && is_valley(sgn(a), 2 * sgn(b)));
      }
    }
    return peak;
  }

  /// Step 6, sharing: whether a peak can claim outer cells across this one.
  [[nodiscard]] bool is_bridge(At c) const {
    return is_candidate(c) || (!noisy.contains(c.pad) && q(c) > kAdc * s.bridge_threshold);
  }

  /// Step 6, sharing: how many peaks share the cell, and whether it is near, that is, within their
  /// inner ring.
  [[nodiscard]] std::pair<int, bool> sharers(At c) const {
    if (!cells.contains(c)) return {0, false};
    int inner = 0;
    int outer = 0;
    for (int a = -2; a <= 2; ++a) {
      for (int b = -2; b <= 2; ++b) {
        if (!peaks.contains(c.plus(a, b))) continue;
        if (is_inner(a, b)) ++inner;
        if (!is_inner(a, b) && is_bridge(c.plus(a - sgn(a), b - sgn(b)))) ++outer;
      }
    }
    return inner > 0 ? std::pair(inner, true) : std::pair(outer, false);
  }

  [[nodiscard]] int share(At c) const { return q(c) / std::max(sharers(c).first, 1); }
  /// The neural finder may work on whole charges, where the classical one works on shares.
  [[nodiscard]] int value(At c, bool shared) const { return shared ? share(c) : q(c); }
  [[nodiscard]] bool owns(At c) const { return c.time >= owned_start && c.time < owned_end; }

  /// Step 7, moments: whether the cell at this offset is in the inner ring, or the inner cell on
  /// the way to it has enough charge.
  [[nodiscard]] bool is_reached(At peak, int a, int b, bool shared) const {
    return is_inner(a, b) || value(peak.plus(sgn(a), sgn(b)), shared) > kAdc * s.bridge_threshold;
  }
  [[nodiscard]] bool is_member(At peak, int a, int b, bool shared = true) const {
    return is_inner(a, b) || (is_reached(peak, a, b, shared) && !sharers(peak.plus(a, b)).second);
  }

  /// A cluster's position, width and split count, along the pads or along time.
  struct Axis {
    float centre, sigma;
    int split;
  };

  /// Step 7, moments, along one axis. It sets `total` to the sum of the members' shares.
  Axis axis_of(At peak, bool along_pads, int& total) const {
    int first = 0;
    int second = 0;
    int split = 0;
    total = 0;
    for (int a = -2; a <= 2; ++a) {
      for (int b = -2; b <= 2; ++b) {
        if (!is_member(peak, a, b)) continue;
        const int offset = along_pads ? a : b;
        total += share(peak.plus(a, b));
        first += share(peak.plus(a, b)) * offset;
        second += share(peak.plus(a, b)) * offset * offset;
        split += sharers(peak.plus(a, b)).first > 1 && offset != 0 ? 1 : 0;
      }
    }
    const float mean = static_cast<float>(first) / static_cast<float>(total);
    return {mean + static_cast<float>(along_pads ? peak.pad : peak.time),
            std::sqrt(static_cast<float>(second) / static_cast<float>(total) - mean * mean), split};
  }

  /// Steps 7 and 8 for one peak.
  [[nodiscard]] std::optional<Found> cluster_at(At peak) const {
    int sum = 0;
    const Axis pad = axis_of(peak, true, sum);
    const Axis time = axis_of(peak, false, sum);
    return finished(peak, pad, time, (sum + kAdc / 2) / kAdc, true);
  }

  /// Step 8, record: the edge rule, the cuts, the flags and the packing. `total` is in ADC counts.
  [[nodiscard]] std::optional<Found> finished(At peak, Axis pad, Axis time, int total,
                                              bool shared) const {
    const bool low =
        peak.pad == 0 || (s.wide_edge && peak.pad == 1 && value(peak.plus(-1, 0), shared) >= kAdc);
    const bool high = peak.pad == pads - 1 || (s.wide_edge && peak.pad == pads - 2 &&
                                               value(peak.plus(1, 0), shared) >= kAdc);
    if (s.wide_edge && low) pad.centre = std::min(pad.centre, static_cast<float>(peak.pad));
    if (s.wide_edge && high) pad.centre = std::max(pad.centre, static_cast<float>(peak.pad));

    if (total <= s.total_cut || time.centre < s.time_shift ||
        (time.sigma == 0 && q(peak) <= kAdc * s.single_time_cut) ||
        (pad.sigma == 0 && q(peak) <= kAdc * s.single_pad_cut)) {
      return std::nullopt;
    }
    const auto packed = [](double units, float number) {
      constexpr double kBeyondAnyField = 1e9;  // It keeps a network's huge width convertible.
      return static_cast<std::uint32_t>(
          std::min(std::floor(units * number + 0.5), kBeyondAnyField));
    };
    const auto packed_width = [&](float sigma) {
      return static_cast<std::uint8_t>(
          std::min<std::uint32_t>(UINT8_MAX, packed(kWidthSteps, sigma)));
    };
    Cluster record{0,
                   static_cast<std::uint16_t>(packed(kPositionSteps, pad.centre)),
                   packed_width(time.sigma),
                   packed_width(pad.sigma),
                   static_cast<std::uint16_t>(q(peak) / kAdc),
                   static_cast<std::uint16_t>(total)};
    // The flags are 1 for split in pad, 2 for split in time, 4 for edge, and 8 for no width.
    record.set_time_and_flags(packed(kPositionSteps, time.centre - s.time_shift),
                              (pad.split >= s.split_minimum ? 1 : 0) +
                                  (time.split >= s.split_minimum ? 2 : 0) + (low || high ? 4 : 0) +
                                  (pad.sigma == 0 || time.sigma == 0 ? 8 : 0));
    return Found{record, labels_of(peak, shared)};
  }

  /// Step 10, truth labels.
  [[nodiscard]] std::vector<std::uint32_t> labels_of(At peak, bool shared) const {
    const std::vector<std::pair<int, int>> order{
        {0, 0},   {-1, -1}, {-1, 0},  {-1, 1}, {0, -1}, {0, 1},  {1, -1}, {1, 0},  {1, 1},
        {-2, -1}, {-2, -2}, {-1, -2}, {-2, 0}, {-2, 1}, {-2, 2}, {-1, 2}, {0, -2}, {0, 2},
        {2, -1},  {2, -2},  {1, -2},  {2, 0},  {2, 1},  {2, 2},  {1, 2}};
    std::vector<std::uint32_t> labels;
    for (const auto& [a, b] : order) {
      if (value(peak.plus(a, b), shared) == 0) continue;
      if (!(s.o2_labels ? is_reached(peak, a, b, shared) : is_member(peak, a, b, shared))) continue;
      for (const std::uint32_t label : cells.at(peak.plus(a, b)).labels) {
        if (std::count(labels.begin(), labels.end(), label) == 0) labels.push_back(label);
      }
    }
    return labels;
  }
};

/// Digits lie before this time bin.
int time_limit_of(const Settings& settings);

/// Steps 2 to 5 for one global row. It returns an image for each fragment that has digits.
std::vector<Image> images_of(const Digits& digits, std::uint32_t row, const Conditions& conditions,
                             const Detector& detector);

/// Step 9, order. It sorts a row's clusters, and appends them to those of the rows before it.
void add_row(std::vector<Found> found, std::uint32_t row, Clusters& clusters);

}  // namespace driftlock::oracle

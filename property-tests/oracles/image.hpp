#pragma once

// The classical cluster finder's rules, each as a question about a cell.

#include <driftlock/properties/oracles/oracles.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace driftlock::oracle {

struct At {
  int time, pad;

  [[nodiscard]] At plus(int a, int b) const { return {time + b, pad + a}; }
  bool operator<(const At& other) const {
    return std::tie(time, pad) < std::tie(other.time, other.pad);
  }
};

inline int sgn(int value) { return (value > 0) - (value < 0); }
inline bool is_inner(int a, int b) { return std::abs(a) <= 1 && std::abs(b) <= 1; }

struct Sample {
  int charge;
  std::vector<std::uint32_t> labels;
};

struct Found {
  Cluster record;
  std::vector<std::uint32_t> labels;
};

/// One fragment of one row, with everything outside it absent.
struct Image {
  const ClusterSettings& s;
  int pads;
  int owned_start, owned_end;
  std::map<At, Sample> cells;
  std::set<int> noisy;
  std::set<At> peaks;

  [[nodiscard]] int q(At c) const { return cells.contains(c) ? cells.at(c).charge : 0; }

  [[nodiscard]] bool is_candidate(At c) const {
    const int own = q(c);
    return !noisy.contains(c.pad) && own / 16 > s.peak_cut && own >= q(c.plus(-1, -1)) &&
           own >= q(c.plus(-1, 0)) && own >= q(c.plus(-1, 1)) && own >= q(c.plus(0, -1)) &&
           own > q(c.plus(0, 1)) && own > q(c.plus(1, -1)) && own > q(c.plus(1, 0)) &&
           own > q(c.plus(1, 1));
  }

  [[nodiscard]] bool is_peak(At c) const {
    const auto is_valley = [&](int a, int b) {
      const int depth = q(c) - q(c.plus(a, b));
      return depth > 16 * s.valley_depth && 255 * depth > s.valley_fraction * q(c);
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

  [[nodiscard]] bool is_bridge(At c) const {
    return is_candidate(c) || (!noisy.contains(c.pad) && q(c) > 16 * s.bridge_threshold);
  }

  /// The number of peaks that share a cell, and whether they are near it.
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
  [[nodiscard]] int value(At c, bool shared) const { return shared ? share(c) : q(c); }
  [[nodiscard]] bool owns(At c) const { return c.time >= owned_start && c.time < owned_end; }
  [[nodiscard]] bool is_reached(At peak, int a, int b, bool shared) const {
    return is_inner(a, b) || value(peak.plus(sgn(a), sgn(b)), shared) > 16 * s.bridge_threshold;
  }
  [[nodiscard]] bool is_member(At peak, int a, int b, bool shared = true) const {
    return is_inner(a, b) || (is_reached(peak, a, b, shared) && !sharers(peak.plus(a, b)).second);
  }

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

  struct Axis {
    float centre, sigma;
    int split;
  };

  /// Along pads or along time. Also sets `total`.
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

  [[nodiscard]] std::optional<Found> cluster_at(At peak) const {
    int sum = 0;
    const Axis pad = axis_of(peak, true, sum);
    const Axis time = axis_of(peak, false, sum);
    return finished(peak, pad, time, (sum + 8) / 16, true);
  }

  /// The edge rule, the cuts, the flags and the packing.
  [[nodiscard]] std::optional<Found> finished(At peak, Axis pad, Axis time, int total,
                                              bool shared) const {
    const bool low =
        peak.pad == 0 || (s.wide_edge && peak.pad == 1 && value(peak.plus(-1, 0), shared) >= 16);
    const bool high = peak.pad == pads - 1 ||
                      (s.wide_edge && peak.pad == pads - 2 && value(peak.plus(1, 0), shared) >= 16);
    if (s.wide_edge && low) pad.centre = std::min(pad.centre, static_cast<float>(peak.pad));
    if (s.wide_edge && high) pad.centre = std::max(pad.centre, static_cast<float>(peak.pad));

    if (total <= s.total_cut || time.centre < s.time_shift ||
        (time.sigma == 0 && q(peak) <= 16 * s.single_time_cut) ||
        (pad.sigma == 0 && q(peak) <= 16 * s.single_pad_cut)) {
      return std::nullopt;
    }
    const auto packed = [](double units, float number) {
      return static_cast<std::uint32_t>(std::min(std::floor(units * number + 0.5), 1e9));
    };
    Cluster record{0,
                   static_cast<std::uint16_t>(packed(64, pad.centre)),
                   static_cast<std::uint8_t>(std::min(255U, packed(32, time.sigma))),
                   static_cast<std::uint8_t>(std::min(255U, packed(32, pad.sigma))),
                   static_cast<std::uint16_t>(q(peak) / 16),
                   static_cast<std::uint16_t>(total)};
    record.set_time_and_flags(packed(64, time.centre - s.time_shift),
                              (pad.split >= s.split_minimum ? 1 : 0) +
                                  (time.split >= s.split_minimum ? 2 : 0) + (low || high ? 4 : 0) +
                                  (pad.sigma == 0 || time.sigma == 0 ? 8 : 0));
    return Found{record, labels_of(peak, shared)};
  }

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
    const int limit = s.noisy_occupancy * (end_bin - first_bin) / 1000;
    return (s.noisy_exemption == 0 || largest < 16 * s.noisy_exemption) &&
           ((limit > 0 && bins >= limit) || (s.noisy_run > 0 && longest >= s.noisy_run));
  }
};

/// Digits lie before this time bin.
int time_limit_of(const Settings& settings);

/// Those fragments of a global row that have digits.
std::vector<Image> images_of(const Digits& digits, std::uint32_t row, const Conditions& conditions);

/// Sorts a row's clusters, and adds them to those of the rows before it.
void add_row(std::vector<Found> found, std::uint32_t row, Clusters& clusters);

}  // namespace driftlock::oracle

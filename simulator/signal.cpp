#include <driftlock/simulator/signal.hpp>

#include <driftlock/core/portable_math.hpp>
#include <driftlock/simulator/random.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr int kPulseBins = 8;
constexpr int kPhases = 128;
/// A particle that adds less to a cell is left out of it, and out of its labels.
constexpr float kLeastContributionAdc = 0.05F;

using Pulse = std::array<float, kPulseBins>;

/// The amplifier's response to a unit amplitude, from the bin of arrival on, by the phase of
/// arrival within that bin.
const std::array<Pulse, kPhases>& pulses() {
  static const auto table = [] {
    constexpr double kPeakingMicroseconds = 0.16;
    std::array<Pulse, kPhases> all{};
    for (int phase = 0; phase < kPhases; ++phase) {
      for (int bin = 1; bin < kPulseBins; ++bin) {
        const double u =
            (bin - (phase + 0.5) / kPhases) * kMicrosecondsPerBin / kPeakingMicroseconds;
        all[phase][bin] = static_cast<float>(55 * u * u * u * u * portable::exp(-4 * u));
      }
    }
    return all;
  }();
  return table;
}

int floor_to_int(float value) {
  const auto whole = static_cast<int>(value);
  return static_cast<float>(whole) > value ? whole - 1 : whole;
}

/// Gaussians are cut off at this many widths.
constexpr float kReach = 3.5F;

/// The cells that one particle's avalanches reach in one row.
class Patch {
 public:
  Patch(const RowGeometry& row, float pad_response_cm)
      : pads_(static_cast<int>(row.pads)), response_pads_(pad_response_cm / row.pad_width_cm) {}

  void fill(ConstSpan<Avalanche> avalanches) {
    first_pad_ = pads_;
    first_bin_ = first_bin_of(avalanches[0]);
    int last_pad = 0;
    int end_bin = first_bin_;
    for (const Avalanche& a : avalanches) {
      first_pad_ = std::min(first_pad_, first_pad_of(a));
      last_pad = std::max(last_pad, last_pad_of(a));
      first_bin_ = std::min(first_bin_, first_bin_of(a));
      end_bin = std::max(end_bin, end_bin_of(a));
    }
    bins_ = end_bin - first_bin_;
    charge_.assign(static_cast<std::size_t>(std::max(last_pad - first_pad_ + 1, 0)) * bins_, 0.0F);
    for (const Avalanche& a : avalanches) add(a);
  }

  void append_to(std::vector<Contribution>& list, std::uint32_t particle, int time_bins) const {
    const int begin = std::max(first_bin_, 0);
    const int end = std::min(first_bin_ + bins_, time_bins);
    for (std::size_t line = 0; line * bins_ < charge_.size(); ++line) {
      for (int bin = begin; bin < end; ++bin) {
        const float charge = charge_[line * bins_ + (bin - first_bin_)];
        if (charge < kLeastContributionAdc) continue;
        list.push_back({make_cell(bin, first_pad_ + line), charge, particle});
      }
    }
  }

 private:
  [[nodiscard]] float width_in_pads(const Avalanche& a) const {
    return std::sqrt(a.sigma_pads * a.sigma_pads + response_pads_ * response_pads_);
  }
  [[nodiscard]] int first_pad_of(const Avalanche& a) const {
    return std::max(floor_to_int(a.pad + 0.5F - kReach * width_in_pads(a)), 0);
  }
  [[nodiscard]] int last_pad_of(const Avalanche& a) const {
    return std::min(floor_to_int(a.pad + 0.5F + kReach * width_in_pads(a)), pads_ - 1);
  }
  static int first_bin_of(const Avalanche& a) {
    return floor_to_int(a.arrival_bin - kReach * a.sigma_bins);
  }
  static int end_bin_of(const Avalanche& a) {
    return floor_to_int(a.arrival_bin + kReach * a.sigma_bins) + kPulseBins;
  }

  /// Sets `profile_` to the avalanche's pulse, from its first bin. A cloud arrives in slices.
  void shape(const Avalanche& a) {
    profile_.assign(end_bin_of(a) - first_bin_of(a), 0.0F);
    const int slices = 1 + static_cast<int>(2 * kReach * a.sigma_bins * 3);
    const float step = 2 * kReach / static_cast<float>(slices);
    for (int slice = 0; slice < slices; ++slice) {
      const float from = static_cast<float>(slice) * step - kReach;
      const auto share =
          static_cast<float>(gaussian_.cumulative(from + step) - gaussian_.cumulative(from));
      const float arrival = a.arrival_bin + (from + step / 2) * a.sigma_bins;
      const int bin = floor_to_int(arrival);
      const auto phase = static_cast<int>((arrival - static_cast<float>(bin)) * kPhases);
      const Pulse pulse = pulses_[std::min(phase, kPhases - 1)];
      float* samples = &profile_[bin - first_bin_of(a)];
      for (int i = 0; i < kPulseBins; ++i) samples[i] += share * pulse[i];
    }
  }

  void add(const Avalanche& a) {
    shape(a);
    const float width = width_in_pads(a);
    const auto share_below = [&](int pad) {
      return static_cast<float>(
          gaussian_.cumulative((static_cast<float>(pad) - 0.5F - a.pad) / width));
    };
    for (int pad = first_pad_of(a), last = last_pad_of(a); pad <= last; ++pad) {
      const float amplitude =
          a.amplitude_adc * (width > 0 ? share_below(pad + 1) - share_below(pad) : 1);
      float* samples = &charge_[static_cast<std::size_t>(pad - first_pad_) * bins_ +
                                (first_bin_of(a) - first_bin_)];
      for (std::size_t i = 0; i < profile_.size(); ++i) samples[i] += amplitude * profile_[i];
    }
  }

  int pads_;
  float response_pads_;
  std::vector<float> profile_;
  int first_pad_ = 0, first_bin_ = 0, bins_ = 0;
  std::vector<float> charge_;  // By pad, then time bin.
  const Distribution& gaussian_ = gaussian();
  const std::array<Pulse, kPhases>& pulses_ = pulses();
};

/// A stable counting sort by a key below `keys`.
template <class Key>
void sort_by(std::vector<Contribution>& list, std::uint32_t keys, Key key) {
  HostArray<std::uint32_t> next(keys + 1, 0);
  for (const Contribution& c : list) ++next[key(c.cell)];
  counts_to_starts(next);
  std::vector<Contribution> sorted(list.size());
  for (const Contribution& c : list) sorted[next[key(c.cell)]++] = c;
  list = std::move(sorted);
}

}  // namespace

std::vector<Contribution> induce_signals(ConstSpan<Avalanche> avalanches, const RowGeometry& row,
                                         std::uint32_t time_bins, float pad_response_cm) {
  std::vector<Contribution> list;
  if (avalanches.empty()) return list;
  Patch patch(row, pad_response_cm);
  for (std::size_t first = 0, last = 0; first < avalanches.size(); first = last) {
    const std::uint32_t particle = avalanches[first].particle;
    while (last < avalanches.size() && avalanches[last].particle == particle) ++last;
    patch.fill(avalanches.slice(first, last));
    patch.append_to(list, particle, static_cast<int>(time_bins));
  }
  sort_by(list, row.pads, [](Cell cell) { return pad_of(cell); });
  sort_by(list, time_bins, [](Cell cell) { return time_bin_of(cell); });
  return list;
}

}  // namespace driftlock::simulator

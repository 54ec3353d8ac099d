#include "simulator/signal.hpp"

#include "src/base/interruption.hpp"

#include "simulator/random.hpp"
#include "src/base/portable_math.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr int kPulseBins = 8;
constexpr int kPhases = 128;

/// Samples are added this many at a time, so a line of them has room behind it.
constexpr int kLanes = 4;
constexpr int stride_of(int bins) { return bins + kLanes - 1; }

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
  return whole - (static_cast<float>(whole) > value ? 1 : 0);
}

int phase_of(float arrival, int bin) {
  return std::min(static_cast<int>((arrival - static_cast<float>(bin)) * kPhases), kPhases - 1);
}

/// Gaussians are cut off at this many widths.
constexpr float kReach = 3.5F;

/// The ion tail falls by this factor in each bin.
constexpr float kTailDecay = 0.94980F;

/// After this many, a ten-thousandth of it is left.
constexpr int kTailBins = 180;

int first_bin_of(float arrival_bin, float sigma_bins) {
  return floor_to_int(arrival_bin - kReach * sigma_bins);
}
int end_bin_of(float arrival_bin, float sigma_bins) {
  return floor_to_int(arrival_bin + kReach * sigma_bins) + kPulseBins;
}

/// Adds the pulse of a cloud to the samples from its first bin on. It arrives in slices.
void add_pulse(float arrival_bin, float sigma_bins, float* profile) {
  const Distribution& shape = gaussian();
  const std::array<Pulse, kPhases>& all_pulses = pulses();
  const int first_bin = first_bin_of(arrival_bin, sigma_bins);
  const int slices = 1 + static_cast<int>(2 * kReach * sigma_bins * 3);
  const float step = 2 * kReach / static_cast<float>(slices);
  for (int slice = 0; slice < slices; ++slice) {
    const float from = static_cast<float>(slice) * step - kReach;
    const auto share = static_cast<float>(shape.cumulative(from + step) - shape.cumulative(from));
    const float arrival = arrival_bin + (from + step / 2) * sigma_bins;
    const int bin = floor_to_int(arrival);
    const Pulse pulse = all_pulses[phase_of(arrival, bin)];
    float* samples = profile + (bin - first_bin);
    for (int i = 0; i < kPulseBins; ++i) samples[i] += share * pulse[i];
  }
}

/// The pulses of clouds, by their width and phase.
class CloudPulses {
 public:
  static constexpr float kWidestBins = 2;
  /// A pulse starts this many bins before that of the cloud's centre.
  static constexpr int kEarlyBins = 8;

  CloudPulses() {
    for (int width = 0; width < kWidths; ++width) {
      for (int phase = 0; phase < kSteps; ++phase) {
        const float arrival = kEarlyBins + (static_cast<float>(phase) + 0.5F) / kSteps;
        const float sigma = (static_cast<float>(width) + 0.5F) / kSteps;
        add_pulse(arrival, sigma, &table_.emplace_back()[first_bin_of(arrival, sigma)]);
      }
    }
  }

  [[nodiscard]] const float* of(const Avalanche& a) const {
    return table_[static_cast<int>(a.sigma_bins * kSteps) * kSteps +
                  phase_of(a.arrival_bin, floor_to_int(a.arrival_bin)) / (kPhases / kSteps)]
        .data();
  }

 private:
  static constexpr int kSteps = 32;
  static constexpr int kWidths = kWidestBins * kSteps;

  std::vector<std::array<float, 2 * kEarlyBins + kPulseBins + kLanes>> table_;
};

/// A looper comes back to a row far from where it was, and one patch for both would be mostly
/// empty.
bool share_a_patch(const Avalanche& a, const Avalanche& b) {
  return a.particle == b.particle && std::fabs(a.pad - b.pad) < 12 &&
         std::fabs(a.arrival_bin - b.arrival_bin) < 12;
}

Signal signal_of(ConstSpan<Contribution> cells) {
  double charge = 0;
  for (const Contribution& c : cells) charge += c.charge_adc;
  const auto moments = [&](std::uint32_t (*position_of)(Cell)) {
    double mean = 0;
    double variance = 0;
    for (const Contribution& c : cells) mean += c.charge_adc / charge * position_of(c.cell);
    for (const Contribution& c : cells) {
      const double offset = position_of(c.cell) - mean;
      variance += c.charge_adc / charge * offset * offset;
    }
    return std::pair(static_cast<float>(mean), static_cast<float>(std::sqrt(variance)));
  };
  const auto [pad, sigma_pad] = moments(pad_of);
  const auto [time_bin, sigma_time] = moments(time_bin_of);
  return {cells[0].particle, pad, time_bin, sigma_pad, sigma_time, static_cast<float>(charge)};
}

}  // namespace

Induction::Induction(ConstSpan<Avalanche> avalanches, const RowGeometry& row,
                     std::uint32_t time_bins, const SimSettings& sim)
    : avalanches_(avalanches),
      pads_(static_cast<int>(row.pads)),
      time_bins_(static_cast<int>(time_bins)),
      response_pads_(sim.pad_response / row.pad_width_cm),
      sim_(sim),
      tail_bins_(sim.ion_tail > 0 ? kTailBins : 0),
      patches_by_tile_(round_up(time_bins, kTileBins) / kTileBins) {
  for (std::uint32_t first = 0, end = 0; first < avalanches.size(); first = end) {
    Box box = box_of(avalanches[end++]);
    for (; end < avalanches.size() && share_a_patch(avalanches[first], avalanches[end]); ++end) {
      const Box own = box_of(avalanches[end]);
      box = {std::min(box.first_pad, own.first_pad), std::max(box.end_pad, own.end_pad),
             std::min(box.first_bin, own.first_bin), std::max(box.end_bin, own.end_bin)};
    }
    const int end_bin = std::min(box.end_bin + tail_bins_, time_bins_);
    if (box.first_pad >= box.end_pad || box.first_bin >= end_bin || end_bin <= 0) continue;
    for (std::uint32_t tile = std::max(box.first_bin, 0) / kTileBins;
         tile <= (end_bin - 1) / kTileBins; ++tile)
      patches_by_tile_[tile].push_back({first, end, box});
  }
}

void Induction::induce(std::uint32_t tile, HostArray<Contribution>& list) {
  checkpoint();
  const auto first_bin = static_cast<int>(tile * kTileBins);
  for (const Patch& patch : patches_by_tile_[tile]) {
    draw(patch);
    list_cells(patch, first_bin, std::min<int>(first_bin + kTileBins, time_bins_), list);
  }
}

std::vector<Signal> Induction::signals() {
  std::vector<Signal> all;
  HostArray<Contribution> cells;
  for (std::size_t tile = 0; tile < patches_by_tile_.size(); ++tile) {
    for (const Patch& patch : patches_by_tile_[tile]) {
      if (std::max(patch.box.first_bin, 0) / kTileBins != tile) continue;
      cells.clear();
      draw(patch);
      list_cells(patch, 0, time_bins_, cells);
      std::erase_if(cells, [&](const Contribution& c) { return c.charge_adc < sim_.threshold; });
      if (!cells.empty()) all.push_back(signal_of(cells));
    }
  }
  std::ranges::stable_sort(all, {}, &Signal::particle);
  return all;
}

void Induction::draw(const Patch& patch) {
  const Box& box = patch.box;
  charge_.assign(static_cast<std::size_t>(box.end_pad - box.first_pad) *
                     stride_of(box.end_bin - box.first_bin),
                 0.0F);
  for (std::uint32_t i = patch.first; i < patch.end; ++i) add(avalanches_[i], box);
}

float Induction::width_in_pads(const Avalanche& a) const {
  return std::sqrt(a.sigma_pads * a.sigma_pads + response_pads_ * response_pads_);
}

Induction::Box Induction::box_of(const Avalanche& a) const {
  const float reach = kReach * width_in_pads(a);
  return {std::max(floor_to_int(a.pad + 0.5F - reach), 0),
          std::min(floor_to_int(a.pad + 0.5F + reach) + 1, pads_),
          first_bin_of(a.arrival_bin, a.sigma_bins), end_bin_of(a.arrival_bin, a.sigma_bins)};
}

void Induction::add(const Avalanche& a, const Box& patch) {
  static const Distribution& shape = gaussian();
  const Box own = box_of(a);
  const int bins = own.end_bin - own.first_bin;
  const float* profile = nullptr;
  // The frozen benchmark frame, whose flights are helices, depends on a pulse of each cloud's own.
  if (sim_.full_flight && a.sigma_bins > 0 && a.sigma_bins < CloudPulses::kWidestBins) {
    static const CloudPulses tabulated;
    profile =
        tabulated.of(a) + (own.first_bin - floor_to_int(a.arrival_bin) + CloudPulses::kEarlyBins);
  } else {
    profile_.assign(bins + kLanes, 0.0F);
    add_pulse(a.arrival_bin, a.sigma_bins, profile_.data());
    profile = profile_.data();
  }

  const float width = width_in_pads(a);
  const auto share_below = [&](int pad) {
    return static_cast<float>(shape.cumulative((static_cast<float>(pad) - 0.5F - a.pad) / width));
  };
  const int stride = stride_of(patch.end_bin - patch.first_bin);
  float below = width > 0 ? share_below(own.first_pad) : 0;
  for (int pad = own.first_pad; pad < own.end_pad; ++pad) {
    const float above = width > 0 ? share_below(pad + 1) : 1;
    const float amplitude = a.amplitude_adc * (above - std::exchange(below, above));
    float* samples = &charge_[(pad - patch.first_pad) * stride + (own.first_bin - patch.first_bin)];
    for (int i = 0; i < bins; i += kLanes) {
      std::array<float, kLanes> sum{};
      for (int lane = 0; lane < kLanes; ++lane)
        sum[lane] = samples[i + lane] + amplitude * profile[i + lane];
      std::copy(sum.begin(), sum.end(), samples + i);
    }
  }
}

void Induction::list_cells(const Patch& patch, int first_bin, int end_bin,
                           HostArray<Contribution>& list) const {
  const Box box = patch.box;
  const std::uint32_t particle = avalanches_[patch.first].particle;
  const int stride = stride_of(box.end_bin - box.first_bin);
  first_bin = std::max(first_bin, box.first_bin);
  end_bin = std::min(end_bin, box.end_bin + tail_bins_);
  const std::size_t before = list.size();
  list.resize(before +
              static_cast<std::size_t>(box.end_pad - box.first_pad) * (end_bin - first_bin));
  Contribution* next = list.data() + before;
  const float least_adc = sim_.least_charge;
  const auto offer = [&](int bin, int pad, float charge) {
    *next = {make_cell(bin, pad), charge, particle};
    next += charge >= least_adc ? 1 : 0;
  };
  for (int pad = box.first_pad; pad < box.end_pad; ++pad) {
    const float* line = &charge_[static_cast<std::size_t>(pad - box.first_pad) * stride];
    if (tail_bins_ == 0) {
      for (int bin = first_bin; bin < end_bin; ++bin) offer(bin, pad, line[bin - box.first_bin]);
      continue;
    }
    float tail = 0;
    for (int bin = box.first_bin; bin < end_bin; ++bin) {
      const float own = bin < box.end_bin ? line[bin - box.first_bin] : 0;
      if (bin >= first_bin) offer(bin, pad, own + tail);
      tail = kTailDecay * tail + (1 - kTailDecay) * sim_.ion_tail * own;
    }
  }
  list.resize(next - list.data());
}

std::vector<float> common_mode(const RowAvalanches& rows, std::uint32_t chamber,
                               const Settings& settings, const Detector& detector) {
  const std::uint32_t first_row = detector.chamber_start[chamber];
  const std::uint32_t end_row = detector.chamber_start[chamber + 1];
  if (settings.sim.common_mode == 0 || first_row == end_row) return {};
  const auto time_bins = static_cast<int>(time_bins_of(settings));
  std::vector<float> sum(time_bins);
  std::uint32_t pads = 0;
  for (std::uint32_t row = first_row; row < end_row; ++row) {
    pads += detector.row[row].pads;
    for (const Avalanche& a : rows[row]) {
      const int first = floor_to_int(a.arrival_bin);
      const Pulse& pulse = pulses()[phase_of(a.arrival_bin, first)];
      for (int bin = std::max(first, 0); bin < std::min(first + kPulseBins, time_bins); ++bin)
        sum[bin] += a.amplitude_adc * pulse[bin - first];
    }
  }
  for (float& each : sum) each *= settings.sim.common_mode / static_cast<float>(pads);
  return sum;
}

}  // namespace driftlock::simulator

#include "simulator/random.hpp"
#include "simulator/signal.hpp"
#include "src/base/portable_math.hpp"

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr float kStepsPerAdc = 4;
constexpr float kMaxAdc = 1023;
/// Stands for the particle in what a noisy pad adds.
constexpr std::uint32_t kNoParticle = kNoIndex;

/// Rounds to the quarter counts of the read-out, and saturates.
float sampled(float charge_adc) {
  const float steps = std::clamp(charge_adc, 0.0F, kMaxAdc) * kStepsPerAdc + 0.5F;
  return static_cast<float>(static_cast<int>(steps)) / kStepsPerAdc;
}

/// The cells in which noise alone passes the threshold, ascending. Few do, so this draws the gaps
/// between them instead of a number for every cell.
class PureNoise {
 public:
  PureNoise(std::uint32_t global_row, std::uint32_t pads, std::uint32_t time_bins,
            const SimSettings& sim)
      : random_(sim, Purpose::kPureNoise, global_row),
        pads_(pads),
        cells_(static_cast<double>(pads_) * time_bins),
        sigma_(sim.noise),
        least_adc_(std::ceil(sim.threshold * kStepsPerAdc) / kStepsPerAdc) {
    if (sim.noise_everywhere && sigma_ > 0) {
      probability_ = gaussian().cumulative(-(least_adc_ - 0.5F / kStepsPerAdc) / sigma_);
    }
    log_quiet_ = portable::log(1 - probability_);
    advance();
  }

  /// kNoIndex after the last.
  [[nodiscard]] Cell cell() const { return cell_; }
  [[nodiscard]] float charge_adc() const { return charge_adc_; }

  void advance() {
    position_ +=
        log_quiet_ < 0 ? 1 + std::floor(portable::log(random_.uniform()) / log_quiet_) : cells_ + 1;
    cell_ = kNoIndex;
    if (position_ >= cells_) return;
    const auto index = static_cast<std::uint32_t>(position_);
    cell_ = make_cell(index / pads_, index % pads_);
    const float noise = -sigma_ * gaussian().quantile(probability_ * random_.uniform());
    charge_adc_ = std::max(sampled(noise), least_adc_);
  }

 private:
  Random random_;
  std::uint32_t pads_;
  double cells_;
  float sigma_, least_adc_;
  double probability_ = 0, log_quiet_ = 0, position_ = -1;
  Cell cell_ = kNoIndex;
  float charge_adc_ = 0;
};

/// A stable counting sort by a key below 256.
template <class Key>
void sort_into(HostArray<Contribution>& sorted, const HostArray<Contribution>& list, Key key) {
  std::array<std::uint32_t, 257> next{};
  for (const Contribution& c : list) ++next[key(c.cell)];
  counts_to_starts(next);
  sorted.resize(list.size());
  for (const Contribution& c : list) sorted[next[key(c.cell)]++] = c;
}

/// One row's read-out, tile after tile.
class Electronics {
 public:
  Electronics(std::uint32_t global_row, const RowGeometry& row, const Conditions& conditions,
              ConstSpan<float> common_mode_adc)
      : sim_(conditions.settings.sim),
        time_bins_(time_bins_of(conditions.settings)),
        common_mode_adc_(common_mode_adc),
        random_(sim_, Purpose::kSignalNoise, global_row),
        pure_noise_(global_row, row.pads, time_bins_, sim_) {
    const Calibration& known = conditions.calibration;
    for (std::uint32_t pad = 0; pad < row.pads; ++pad) {
      const std::uint32_t index = pad_index(global_row / kRows, row, pad);
      pads_[pad].gain = known.gain_code.empty() ? 1 : gain_of(known.gain_code[index]);
      pads_[pad].threshold_adc =
          known.dead.empty() || known.dead[index] == 0 ? sim_.threshold : INFINITY;
      pads_[pad].ceiling_adc = kMaxAdc - pedestal_of(index);
      if (sim_.noisy_pads > 0 &&
          Random(sim_.seed, Purpose::kNoisyPad, index).uniform() < sim_.noisy_pads)
        noisy_.emplace_back(pad, Random(sim_, Purpose::kNoisyPadNoise, index));
    }
  }

  /// It takes the tile's contributions in the order of the particles, and reorders them.
  void read_out(std::uint32_t tile, HostArray<Contribution>& signal, RowDigits& digits) {
    const std::uint32_t end_bin = std::min((tile + 1) * kTileBins, time_bins_);
    for (Contribution& c : signal) c.charge_adc *= pads_[pad_of(c.cell)].gain;
    add_noisy_pads(tile * kTileBins, end_bin, signal);
    sort_into(by_pad_, signal, [](Cell cell) { return pad_of(cell); });
    sort_into(signal, by_pad_, [](Cell cell) { return time_bin_of(cell) % kTileBins; });
    sum_cells(signal);
    suppress_zeros(signal);

    const auto add_pure_noise_before = [&](Cell end) {
      for (; pure_noise_.cell() < end; pure_noise_.advance()) {
        // A cell with signal draws its own noise.
        const Contribution own{pure_noise_.cell()};
        if (std::isinf(pads_[pad_of(own.cell)].threshold_adc) ||
            std::binary_search(
                signal.begin(), signal.end(), own,
                [](const Contribution& a, const Contribution& b) { return a.cell < b.cell; })) {
          continue;
        }
        append(digits, own.cell, pure_noise_.charge_adc(), {});
      }
    };
    for (const std::uint32_t k : kept_) {
      const Span<Contribution> own = Span<Contribution>(signal).slice(start_[k], start_[k + 1]);
      add_pure_noise_before(own[0].cell);
      append(digits, own[0].cell, sum_adc_[k], own);
    }
    add_pure_noise_before(make_cell(end_bin, 0));
  }

 private:
  struct Pad {
    float gain, threshold_adc;
    /// The pedestal is added before the converter, and taken off after it.
    float ceiling_adc;
  };

  [[nodiscard]] float pedestal_of(std::uint32_t index) const {
    if (sim_.pedestal == 0) return 0;
    Random random(sim_.seed, Purpose::kPedestal, index);
    return sim_.pedestal * std::clamp(1 + gaussian()(random) / 8, 0.5F, 1.5F);
  }

  void add_noisy_pads(std::uint32_t first_bin, std::uint32_t end_bin,
                      HostArray<Contribution>& signal) {
    constexpr float kBaselineAdc = 4;
    constexpr float kNoiseAdc = 2;
    for (auto& [pad, random] : noisy_) {
      for (std::uint32_t bin = first_bin; bin < end_bin; ++bin)
        signal.push_back(
            {make_cell(bin, pad), kBaselineAdc + kNoiseAdc * gaussian()(random), kNoParticle});
    }
  }

  // These two loops have no branch that depends on the data.

  void sum_cells(ConstSpan<Contribution> signal) {
    start_.resize(signal.size() + 1);
    std::uint32_t cells = 0;
    Cell last = kNoIndex;
    for (std::uint32_t i = 0; i < signal.size(); ++i) {
      start_[cells] = i;
      cells += std::exchange(last, signal[i].cell) != signal[i].cell ? 1 : 0;
    }
    start_[cells] = signal.size();

    sum_adc_.resize(cells);
    const Distribution& noise = gaussian();
    Random random = random_;
    for (float& sum : sum_adc_) sum = sim_.noise * noise(random);
    random_ = random;
    for (std::uint32_t i = 0, k = 0; i < signal.size(); ++i) {
      k += i > 0 && signal[i].cell != signal[i - 1].cell ? 1 : 0;
      sum_adc_[k] += signal[i].charge_adc;
    }
  }

  void suppress_zeros(ConstSpan<Contribution> signal) {
    kept_.resize(sum_adc_.size());
    std::uint32_t count = 0;
    for (std::uint32_t k = 0; k < sum_adc_.size(); ++k) {
      const Cell cell = signal[start_[k]].cell;
      const Pad& pad = pads_[pad_of(cell)];
      const float lowered =
          sum_adc_[k] - (common_mode_adc_.empty() ? 0 : common_mode_adc_[time_bin_of(cell)]);
      const float charge = sum_adc_[k] = sampled(std::min(lowered, pad.ceiling_adc));
      kept_[count] = k;
      count += charge >= pad.threshold_adc ? 1 : 0;
    }
    kept_.resize(count);
  }

  static void append(RowDigits& digits, Cell cell, float charge_adc,
                     Span<Contribution> contributions) {
    digits.cell.push_back(cell);
    digits.charge_adc.push_back(charge_adc);
    Contribution* end = contributions.begin();
    for (const Contribution c : contributions) {
      if (end != contributions.begin() && end[-1].particle == c.particle) {
        end[-1].charge_adc += c.charge_adc;
      } else if (c.particle != kNoParticle) {
        *end++ = c;
      }
    }
    // Insertion keeps equal charges in the order of their particles.
    for (Contribution* c = contributions.begin(); c != end; ++c) {
      for (Contribution* p = c; p != contributions.begin() && p[-1].charge_adc < p->charge_adc; --p)
        std::swap(p[-1], *p);
    }
    for (const Contribution* c = contributions.begin(); c != end; ++c)
      digits.labels.value.push_back(c->particle);
    digits.labels.start.push_back(static_cast<std::uint32_t>(digits.labels.value.size()));
  }

  const SimSettings& sim_;
  std::uint32_t time_bins_;
  ConstSpan<float> common_mode_adc_;
  Random random_;
  PureNoise pure_noise_;
  std::array<Pad, kMostPadsInRow> pads_{};
  std::vector<std::pair<std::uint32_t, Random>> noisy_;

  HostArray<Contribution> by_pad_;
  /// For each cell with signal its first contribution and its charge, and those cells that are
  /// kept.
  HostArray<std::uint32_t> start_;
  HostArray<float> sum_adc_;
  HostArray<std::uint32_t> kept_;
};

}  // namespace

RowDigits digitise(ConstSpan<Avalanche> avalanches, std::uint32_t global_row,
                   const Conditions& conditions, const Detector& detector,
                   ConstSpan<float> common_mode_adc) {
  const RowGeometry& row = detector.row[global_row % kRows];
  const std::uint32_t time_bins = time_bins_of(conditions.settings);
  Induction induction(avalanches, row, time_bins, conditions.settings.sim);
  Electronics electronics(global_row, row, conditions, common_mode_adc);
  RowDigits digits;
  HostArray<Contribution> signal;
  for (std::uint32_t tile = 0; tile * kTileBins < time_bins; ++tile) {
    signal.clear();
    induction.induce(tile, signal);
    electronics.read_out(tile, signal, digits);
  }
  return digits;
}

}  // namespace driftlock::simulator

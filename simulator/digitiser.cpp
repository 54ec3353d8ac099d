#include <driftlock/core/portable_math.hpp>
#include <driftlock/simulator/random.hpp>
#include <driftlock/simulator/signal.hpp>

#include <algorithm>
#include <cmath>

namespace driftlock::simulator {
namespace {

constexpr float kStepsPerAdc = 4;
constexpr float kMaxAdc = 1023;

/// Rounds to the quarter counts of the read-out, and saturates.
float sampled(float charge_adc) {
  return std::min(std::floor(charge_adc * kStepsPerAdc + 0.5F) / kStepsPerAdc, kMaxAdc);
}

/// The cells in which noise alone passes the threshold, ascending. Few do, so this draws the gaps
/// between them instead of a number for every cell.
class PureNoise {
 public:
  PureNoise(std::uint32_t global_row, std::uint32_t time_bins, const SimSettings& sim)
      : random_(sim.seed, Purpose::kPureNoise, global_row),
        pads_(row_geometry()[global_row % kRows].pads),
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

void append(RowDigits& digits, Cell cell, float charge_adc, Span<Contribution> contributions) {
  digits.cell.push_back(cell);
  digits.charge_adc.push_back(charge_adc);
  std::sort(contributions.begin(), contributions.end(), [](const auto& a, const auto& b) {
    return a.charge_adc != b.charge_adc ? a.charge_adc > b.charge_adc : a.particle < b.particle;
  });
  for (const Contribution& c : contributions) digits.labels.value.push_back(c.particle);
  digits.labels.start.push_back(static_cast<std::uint32_t>(digits.labels.value.size()));
}

}  // namespace

RowDigits digitise(ConstSpan<Avalanche> avalanches, std::uint32_t global_row,
                   const Conditions& conditions) {
  const SimSettings& sim = conditions.settings.sim;
  const int last_bin = conditions.settings.run.last_time_bin;
  const std::uint32_t time_bins = 1 + (last_bin == kTriggered ? kBinsAfterCollision : last_bin);
  std::vector<Contribution> signal =
      induce_signals(avalanches, row_geometry()[global_row % kRows], time_bins, sim.pad_response);

  const Calibration& pads = conditions.calibration;
  const std::uint32_t first_pad =
      pad_index(global_row / kRows, row_geometry()[global_row % kRows], 0);
  const auto is_dead = [&](Cell cell) {
    return !pads.dead.empty() && pads.dead[first_pad + pad_of(cell)] != 0;
  };
  if (!pads.gain_code.empty()) {
    for (Contribution& c : signal)
      c.charge_adc *= gain_of(pads.gain_code[first_pad + pad_of(c.cell)]);
  }

  RowDigits digits;
  PureNoise pure_noise(global_row, time_bins, sim);
  const auto add_pure_noise_before = [&](Cell end) {
    for (; pure_noise.cell() < end; pure_noise.advance()) {
      if (is_dead(pure_noise.cell())) continue;
      append(digits, pure_noise.cell(), pure_noise.charge_adc(), {});
    }
  };
  Random random(sim.seed, Purpose::kSignalNoise, global_row);
  const Distribution& noise = gaussian();
  for (std::size_t first = 0, last = 0; first < signal.size(); first = last) {
    const Cell cell = signal[first].cell;
    add_pure_noise_before(cell);
    if (pure_noise.cell() == cell) pure_noise.advance();  // This cell draws its own noise.
    float charge_adc = sim.noise * noise(random);
    for (; last < signal.size() && signal[last].cell == cell; ++last) {
      charge_adc += signal[last].charge_adc;
    }
    charge_adc = sampled(charge_adc);
    if (charge_adc < sim.threshold || is_dead(cell)) continue;
    append(digits, cell, charge_adc, Span<Contribution>(signal).slice(first, last));
  }
  add_pure_noise_before(kNoIndex);
  return digits;
}

}  // namespace driftlock::simulator

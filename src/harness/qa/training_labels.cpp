#include "src/harness/qa/training_labels.hpp"

#include <driftlock/core/formulas.hpp>
#include "src/io/fields.hpp"

#include <cmath>

namespace driftlock::harness {
namespace {

/// Compression drops the clusters of slower tracks too.
constexpr float kLooperPtGev = 0.05F;
/// In pads and in time bins.
constexpr float kPeakReach = 2;

/// The peak closest to a place, of those within reach in both directions; or null.
const nn::Peak* closest_peak(ConstSpan<nn::Peak> peaks, float pad, float time_bin, float reach) {
  const auto bin_of = [](const nn::Peak& peak) {
    return static_cast<float>(time_bin_of(peak.cell));
  };
  const nn::Peak* closest = nullptr;
  float least = INFINITY;
  for (const nn::Peak* peak = std::ranges::lower_bound(peaks, time_bin - reach, {}, bin_of);
       peak != peaks.end() && bin_of(*peak) <= time_bin + reach; ++peak) {
    const float pads = static_cast<float>(pad_of(peak->cell)) - pad;
    const float distance2 = formulas::squared(pads) + formulas::squared(bin_of(*peak) - time_bin);
    if (std::fabs(pads) <= reach && distance2 < least)
      std::tie(closest, least) = std::pair(peak, distance2);
  }
  return closest;
}

/// The particle's signal whose centre is closest to the crossing, if one is near.
const Signal* signal_of(const Crossing& crossing, ConstSpan<Signal> signals) {
  const Signal* closest = nullptr;
  float least = formulas::squared(3 * kPeakReach);
  for (const Signal& signal :
       std::ranges::equal_range(signals, crossing.particle, {}, &Signal::particle)) {
    const float distance2 = formulas::squared(signal.pad - crossing.pad) +
                            formulas::squared(signal.time_bin - crossing.time_bin);
    if (distance2 < least) std::tie(closest, least) = std::pair(&signal, distance2);
  }
  return closest;
}

void add_particle(PeakTruth& truth, std::uint32_t particle, float pt_gev, nn::Estimate estimate) {
  truth.kind = truth.kind < PeakKind::kSingle ? PeakKind::kSingle : PeakKind::kOverlapping;
  for (std::size_t i = 0; i < truth.estimates.size(); ++i) {
    if (estimate.charge_ratio <= truth.estimates[i].charge_ratio) continue;
    std::swap(truth.particles[i], particle);
    std::swap(truth.pt_gev[i], pt_gev);
    std::swap(truth.estimates[i], estimate);
  }
}

}  // namespace

PeakLabeller::PeakLabeller(const Truth& truth, const Detector& detector)
    : truth_(truth), crossings_(truth, detector), is_looping_(truth.crossings.size()) {
  for (std::size_t i = 0; i < truth.crossings.size(); ++i) {
    const Crossing& now = truth.crossings[i];
    const bool has_turned = i > 0 && truth.crossings[i - 1].particle == now.particle &&
                            (is_looping_[i - 1] || now.row < truth.crossings[i - 1].row);
    is_looping_[i] = has_turned || truth.particles[now.particle].in_gas().pt_gev < kLooperPtGev;
  }
}

std::vector<PeakTruth> PeakLabeller::label(std::uint32_t global_row, ConstSpan<nn::Peak> peaks,
                                           ConstSpan<Signal> signals) const {
  std::vector<PeakTruth> truths(peaks.size());
  for (const RowCrossings::Entry& entry : crossings_.near(global_row, 0, INFINITY)) {
    const Crossing& crossing = truth_.crossings[entry.index];
    const nn::Peak* peak = closest_peak(peaks, crossing.pad, crossing.time_bin, kPeakReach);
    const Signal* signal = signal_of(crossing, signals);
    if (peak == nullptr || signal == nullptr) continue;
    PeakTruth& truth = truths[peak - peaks.data()];
    if (is_looping_[entry.index]) {
      truth.kind = std::max(truth.kind, PeakKind::kLooper);
      continue;
    }
    add_particle(truth, crossing.particle, truth_.particles[crossing.particle].in_gas().pt_gev,
                 {crossing.pad - static_cast<float>(pad_of(peak->cell)),
                  crossing.time_bin - static_cast<float>(time_bin_of(peak->cell)),
                  signal->sigma_pad, signal->sigma_time,
                  signal->charge_adc * formulas::kChargeUnits / static_cast<float>(peak->charge)});
  }
  return truths;
}

io::Table training_table(const nn::Peaks& peaks, const std::vector<PeakTruth>& truths,
                         const SimSettings& sim) {
  const io::Table all = io::table_of(peaks);
  io::Table table{
      "nn_windows",
      peaks.size(),
      {io::field("seed", "", truths, [seed = sim.seed](const PeakTruth&) { return seed; }),
       io::field("frame", "", truths, [frame = sim.frame](const PeakTruth&) { return frame; })}};
  const auto copy = [&](std::size_t first, std::size_t end) {
    for (std::size_t f = first; f < end; ++f) table.fields.push_back(all.fields[f]);
  };
  copy(0, all.address_fields + 1);
  table.fields.push_back(io::field(
      "kind", "", truths, [](const PeakTruth& t) { return static_cast<std::uint8_t>(t.kind); }));
  for (const std::size_t i : {0, 1}) {
    const std::string prefix = i == 0 ? "first_" : "second_";
    io::add(
        table.fields,
        {io::field(prefix + "particle", "", truths,
                   [i](const PeakTruth& t) { return static_cast<std::int32_t>(t.particles[i]); }),
         io::field(prefix + "pt", "GeV/c", truths,
                   [i](const PeakTruth& t) { return t.pt_gev[i]; })});
    for (std::size_t m = 0; m < nn::kEstimateFields; ++m) {
      table.fields.push_back(io::field(
          io::estimate_field_name(i, m), nn::kEstimateUnits[m], truths,
          [i, m](const PeakTruth& t) { return t.estimates[i].*nn::kEstimateMembers[m]; }));
    }
  }
  copy(all.fields.size() - peaks.width_of(peaks.windows), all.fields.size());
  return table;
}

}  // namespace driftlock::harness

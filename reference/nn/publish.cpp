// Steps 3 and 6 of docs/neural.md.

#include "reference/nn/publish.hpp"

#include <driftlock/core/formulas.hpp>
#include "src/core/nn/time_range.hpp"

#include <algorithm>

namespace driftlock::reference {
namespace {

using formulas::kChargeUnits;

/// Returns whether the cluster is at an edge. With `wide`, it also keeps such a cluster's centre
/// from lying further inward than its peak.
bool apply_edge_rule(const SurveyedPeak& peak, std::uint32_t last_pad, bool wide, float& centre) {
  const std::uint32_t pad = pad_of(peak.cell);
  const bool low = pad == 0 || (wide && pad == 1 && peak.left_has_count);
  const bool high = pad == last_pad || (wide && pad == last_pad - 1 && peak.right_has_count);
  if (wide && low) centre = std::min(centre, static_cast<float>(pad));
  if (wide && high) centre = std::max(centre, static_cast<float>(pad));
  return low || high;
}

std::uint32_t split_flags(const SurveyedPeak& surveyed, const nn::Peak& peak, int minimum) {
  const bool is_pair = peak.label == nn::kTwoClusters;
  return ((is_pair ? 1 : surveyed.split_pad) >= minimum ? kFlagSplitPad : 0) |
         ((is_pair ? 1 : surveyed.split_time) >= minimum ? kFlagSplitTime : 0);
}

}  // namespace

nn::Label label_from_score(float score, float threshold) {
  return score > threshold ? nn::kOneCluster : nn::kRejected;
}

nn::Label label_from_scores(ConstSpan<float> scores) {
  if (std::any_of(scores.begin(), scores.end(), [](float score) { return std::isnan(score); }))
    return nn::kRejected;
  return static_cast<nn::Label>(std::min<std::ptrdiff_t>(
      std::max_element(scores.begin(), scores.end()) - scores.begin(), nn::kTwoClusters));
}

std::optional<Cluster> publish(const RowTask& task, const SurveyedPeak& surveyed,
                               const nn::Peak& peak, std::size_t which) {
  const nn::Estimate& e = peak.estimates[which];
  if (!std::ranges::all_of(nn::kEstimateMembers, [&](auto m) { return std::isfinite(e.*m); }))
    return std::nullopt;
  const ClusterSettings& settings = task.conditions.settings.cluster;
  const std::uint32_t last_pad = task.pads() - 1;
  float pad = std::clamp(static_cast<float>(pad_of(peak.cell)) + e.pad_offset, 0.0F,
                         static_cast<float>(last_pad));
  const auto bin = static_cast<float>(time_bin_of(peak.cell));
  const auto [earliest, latest] = nn::time_range(task.conditions.settings);
  const float time =
      std::clamp(bin + e.time_offset, std::min(earliest, bin), std::max(latest, bin));
  const bool is_alone = peak.estimated == 1;
  const bool one_pad = (is_alone && surveyed.one_pad) || e.sigma_pad <= 0;
  const bool one_bin = (is_alone && surveyed.one_bin) || e.sigma_time <= 0;
  const auto total = static_cast<int>(
      std::clamp(static_cast<float>(peak.charge) / kChargeUnits * e.charge_ratio + 0.5F, 0.0F,
                 nn::kLargestTotalAdc));
  if (total <= settings.total_cut || time < settings.time_shift ||
      (one_bin && peak.charge <= settings.single_time_cut * kChargeUnits) ||
      (one_pad && peak.charge <= settings.single_pad_cut * kChargeUnits)) {
    return std::nullopt;
  }

  const bool edge = apply_edge_rule(surveyed, last_pad, settings.wide_edge, pad);
  Cluster cluster{0,
                  static_cast<std::uint16_t>(formulas::pack_position(pad)),
                  static_cast<std::uint8_t>(one_bin ? 0 : formulas::pack_width(e.sigma_time)),
                  static_cast<std::uint8_t>(one_pad ? 0 : formulas::pack_width(e.sigma_pad)),
                  static_cast<std::uint16_t>(peak.charge / kChargeUnits),
                  static_cast<std::uint16_t>(total)};
  cluster.set_time_and_flags(
      static_cast<std::uint32_t>(formulas::pack_position(time - settings.time_shift)),
      split_flags(surveyed, peak, settings.split_minimum) | (edge ? kFlagEdge : 0) |
          (one_pad || one_bin ? kFlagSingle : 0));
  return cluster;
}

}  // namespace driftlock::reference

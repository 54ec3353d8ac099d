// Compares two sides' raw outputs for the same peaks, within a tolerance.

#include <driftlock/core/nn/network.hpp>
#include "src/verify/compare/tolerance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace driftlock::verify {
namespace {

bool agree(float a, float b, const FieldTolerance& tolerance) {
  return a == b || (std::isnan(a) && std::isnan(b)) ||
         std::fabs(double{a} - b) <= tolerance.limit(a);
}

/// The labels that scores within the tolerance of these could give, as bits.
unsigned possible_labels(ConstSpan<float> scores, float threshold,
                         const FieldTolerance& tolerance) {
  const auto least = [&](float score) { return score - tolerance.limit(score); };
  const auto most = [&](float score) { return score + tolerance.limit(score); };
  if (scores.size() == 1) {
    return (least(scores[0]) <= threshold ? 1U << nn::kRejected : 0) |
           (most(scores[0]) > threshold ? 1U << nn::kOneCluster : 0);
  }
  double to_beat = -HUGE_VAL;
  for (const float score : scores) to_beat = std::max(to_beat, least(score));
  unsigned labels = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (most(scores[i]) >= to_beat) labels |= 1U << std::min<std::size_t>(i, nn::kTwoClusters);
  }
  return labels;
}

ConstSpan<float> line_of(const nn::Peaks& peaks, const HostArray<float>& lines, std::size_t i) {
  const std::size_t width = peaks.width_of(lines);
  return {lines.data() + i * width, width};
}

/// The first field in which peak `i` is beyond the tolerance, or nothing.
std::string field_beyond(const nn::Peaks& a, const nn::Peaks& b, std::size_t i, unsigned labels,
                         const PeakTolerance& tolerance) {
  const ConstSpan<float> scores = line_of(a, a.scores, i);
  for (std::size_t k = 0; k < scores.size(); ++k) {
    if (!agree(scores[k], line_of(b, b.scores, i)[k], tolerance.scores))
      return fmt::format("score_{}", k);
  }
  const ConstSpan<float> window = line_of(a, a.windows, i);
  for (std::size_t k = 0; k < window.size(); ++k) {
    if (window[k] != line_of(b, b.windows, i)[k]) return fmt::format("window_{}", k);
  }
  const nn::Peak& own = a.records[i];
  const nn::Peak& other = b.records[i];
  if (own.label != other.label)
    return other.label <= nn::kTwoClusters && (labels >> other.label & 1) != 0 ? "" : "label";
  if (own.estimated != other.estimated) return "estimated";
  for (const std::size_t which : {0, 1}) {
    for (std::size_t m = 0; m < nn::kEstimateFields; ++m) {
      const auto member = nn::kEstimateMembers[m];
      if (!agree(own.estimates[which].*member, other.estimates[which].*member, tolerance.estimates))
        return io::estimate_field_name(which, m);
    }
  }
  return {};
}

/// Marks those of a side's clusters that lie where a changed peak has put one, and returns how many
/// stay unmarked.
std::size_t unexplained(std::vector<bool> is_marked, const Clusters& clusters,
                        ConstSpan<std::uint32_t> changed, float time_shift) {
  constexpr float kReach = 2;  // Of a classical centre from its peak.
  for (const std::uint32_t i : changed) {
    const nn::Peak& peak = clusters.peaks->records[i];
    const std::uint32_t row = group_of(clusters.peaks->row_start, i);
    for (int which = 0; which < std::max<int>(peak.estimated, peak.label > 0 ? 1 : 0); ++which) {
      const float pad = static_cast<float>(pad_of(peak.cell)) + peak.estimates.at(which).pad_offset;
      const float time = static_cast<float>(time_bin_of(peak.cell)) +
                         peak.estimates.at(which).time_offset - time_shift;
      for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
        if (is_marked[id] || !(std::fabs(clusters.records[id].pad() - pad) <= kReach &&
                               std::fabs(clusters.records[id].time_bin() - time) <= kReach))
          continue;
        is_marked[id] = true;
        break;
      }
    }
  }
  return std::count(is_marked.begin(), is_marked.end(), false);
}

}  // namespace

PeakMatching match(const nn::Peaks& a, const nn::Peaks& b, const PeakTolerance& tolerance,
                   const NnSettings& settings) {
  io::Table table_a = io::table_of(a);
  io::Table table_b = io::table_of(b);
  if (table_a.fields.size() != table_b.fields.size()) return {compare_bitwise(table_a, table_b)};
  const auto places_of = [](io::Table table) {
    table.fields.resize(table.address_fields + 1);  // With the charge.
    return table;
  };
  PeakMatching matching{compare_bitwise(places_of(table_a), places_of(table_b))};
  TableComparison& result = matching.comparison;
  if (!result.passed()) return matching;

  result.allowed_share = tolerance.unmatched_share;
  Decisions& decisions = result.decisions.emplace();
  const float threshold = nn::score_threshold(settings);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const unsigned labels = possible_labels(line_of(a, a.scores, i), threshold, tolerance.scores);
    decisions.borderline += std::popcount(labels) > 1 ? 1 : 0;
    const unsigned own_labels = possible_labels(line_of(b, b.scores, i), threshold, {});
    const std::string name = field_beyond(a, b, i, labels & own_labels, tolerance);
    if (name.empty() && a.records[i].label != b.records[i].label) {
      ++decisions.changed;
      matching.changed.push_back(i);
    }
    if (name.empty() || ++result.differing > 1) continue;
    const auto f =
        std::ranges::find(table_a.fields, name, &io::Field::name) - table_a.fields.begin();
    result.first =
        describe_difference(name, table_a.fields[f].values(), i, table_b.fields[f].values(), i);
    result.first->address = address_of(table_a, i);
  }
  return matching;
}

void excuse_clusters(Matching& matching, const Clusters& a, const Clusters& b,
                     ConstSpan<std::uint32_t> changed, const ClusterSettings& settings) {
  if (!matching.comparison.allowed_share) return;
  std::vector<bool> matched_in_a(a.size()), matched_in_b(b.size());
  for (ClusterId id = 0; id < b.size(); ++id) {
    if (matching.partner_in_a[id] != kNoIndex)
      matched_in_a[matching.partner_in_a[id]] = matched_in_b[id] = true;
  }
  matching.comparison.excused =
      matching.comparison.differing -
      std::max(unexplained(matched_in_a, a, changed, settings.time_shift),
               unexplained(matched_in_b, b, changed, settings.time_shift));
}

}  // namespace driftlock::verify

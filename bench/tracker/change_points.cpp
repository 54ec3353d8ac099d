// Binary segmentation: cut where the two parts differ most, and go on in each part.

#include "bench/tracker/change_points.hpp"

#include "bench/tracker/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace driftlock::bench {
namespace {

using Points = std::span<const double>;

/// Of one point, from the differences between neighbours, which a few steps hardly move.
double noise_of(Points points) {
  constexpr double kMedianDifferenceInSigmas = 0.954;
  constexpr double kLeastNoise = 0.002;
  std::vector<double> differences;
  for (std::size_t i = 1; i < points.size(); ++i)
    differences.push_back(std::fabs(points[i] - points[i - 1]));
  return std::max(median(differences) / kMedianDifferenceInSigmas, kLeastNoise);
}

/// The median of three keeps a step where it is, and removes a single bad run.
std::vector<double> without_spikes(Points points) {
  std::vector<double> smooth;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::size_t middle = std::clamp<std::size_t>(i, 1, points.size() - 2);
    smooth.push_back(median({points[middle - 1], points[middle], points[middle + 1]}));
  }
  return smooth;
}

struct Cut {
  std::size_t index = 1;
  double score = 0;  ///< The step over its error, times the noise.
};

/// It may part off a single point, which mends an earlier cut that fell one beside its step.
Cut best_cut(Points points) {
  const double total = std::accumulate(points.begin(), points.end(), 0.0);
  double sum = 0;
  Cut best;
  for (std::size_t index = 1; index < points.size(); ++index) {
    sum += points[index - 1];
    const auto before = static_cast<double>(index);
    const auto after = static_cast<double>(points.size() - index);
    const double step = std::fabs((total - sum) / after - sum / before);
    const double score = step / std::sqrt(1 / before + 1 / after);
    if (score > best.score) best = {index, score};
  }
  return best;
}

/// Appends the significant cuts between `first` and `end`, ascending.
void cut_up(Points points, std::size_t first, std::size_t end, double least_score,
            std::vector<std::size_t>& cuts) {
  const Cut cut = best_cut(points.subspan(first, end - first));
  if (cut.score < least_score) return;
  cut_up(points, first, first + cut.index, least_score, cuts);
  cuts.push_back(first + cut.index);
  cut_up(points, first + cut.index, end, least_score, cuts);
}

}  // namespace

std::vector<std::size_t> find_steps(const std::vector<double>& seconds, double minimum_effect,
                                    double chance) {
  if (seconds.size() < kFewestPoints) return {};
  const std::vector<double> raw = logarithms(seconds);
  const std::vector<double> points = without_spikes(raw);
  const auto count = static_cast<double>(points.size());
  // A median tells as much as a standard deviation of about half as many points.
  const double least_score = noise_of(raw) * critical_t(count / 2, chance / count);
  std::vector<std::size_t> cuts{0};
  cut_up(points, 0, points.size(), least_score, cuts);
  cuts.push_back(points.size());
  // An early cut was placed with other steps still on either side, which pulled at it.
  for (std::size_t i = 1; i + 1 < cuts.size(); ++i) {
    const Points between = Points(points).subspan(cuts[i - 1], cuts[i + 1] - cuts[i - 1]);
    cuts[i] = cuts[i - 1] + best_cut(between).index;
  }

  // A slowdown that was soon mended shows its size only once both its ends have been found.
  const auto level = [&](std::size_t part) {
    return median({&points[cuts[part]], points.data() + cuts[part + 1]});
  };
  std::vector<std::size_t> steps;
  for (std::size_t part = 1; part + 1 < cuts.size(); ++part) {
    if (std::fabs(level(part) - level(part - 1)) >= std::log1p(minimum_effect))
      steps.push_back(cuts[part]);
  }
  return steps;
}

}  // namespace driftlock::bench

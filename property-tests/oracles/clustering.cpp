// The oracle of docs/clustering.md: step 2, the fragments and step 9. image.hpp has the steps that
// look at a cell's neighbours. The digits must be valid, so there is no step 1.

#include <driftlock/core/fragments.hpp>
#include "property-tests/oracles/image.hpp"

namespace driftlock::oracle {
namespace {

/// Step 2, quantise.
std::map<At, Sample> quantise(const Digits& digits, std::uint32_t row,
                              const Calibration& calibration, const Detector& detector) {
  constexpr int kCodeOfGainOne = 32767;
  constexpr double kLargestCharge = 16383;  // O2 keeps 14 bits.
  std::map<At, Sample> cells;
  for (std::uint32_t i = digits.row_start[row]; i < digits.row_start[row + 1]; ++i) {
    const std::uint32_t pad = pad_of(digits.cell[i]);
    const int code =
        calibration.gain_code.empty()
            ? kCodeOfGainOne
            : calibration.gain_code[pad_index(row / kRows, detector.row[row % kRows], pad)];
    const float charge =
        digits.charge_adc[i] * (static_cast<float>(2 * code) / (2.0F * kCodeOfGainOne));
    Sample& sample = cells[{static_cast<int>(time_bin_of(digits.cell[i])), static_cast<int>(pad)}];
    sample.charge =
        static_cast<int>(std::min(kLargestCharge, std::floor(double{Image::kAdc} * charge)));
    if (digits.labels.present())
      sample.labels.assign(digits.labels[i].begin(), digits.labels[i].end());
  }
  return cells;
}

}  // namespace

int time_limit_of(const Settings& settings) {
  constexpr int kBinsIfTriggered = 601;  // As in O2.
  const int length = settings.cluster.fragment_length;
  const int last_bin = settings.run.last_time_bin;
  return last_bin == 0 ? std::max(kBinsIfTriggered, length) : std::max(last_bin, length) + 1;
}

std::vector<Image> images_of(const Digits& digits, std::uint32_t row, const Conditions& conditions,
                             const Detector& detector) {
  constexpr int kOverhang = 8;  // The bins at either end that a fragment sees, but does not own.
  const std::map<At, Sample> cells = quantise(digits, row, conditions.calibration, detector);
  const ClusterSettings& s = conditions.settings.cluster;
  const int time_limit = time_limit_of(conditions.settings);
  std::set<int> noisy;
  std::vector<Image> images;
  for (int start = 0, end = 0; end < time_limit && !cells.empty();
       start += s.fragment_length - 2 * kOverhang) {
    end = std::min(start + s.fragment_length, time_limit);
    Image image{s,
                static_cast<int>(detector.row[row % kRows].pads),
                start == 0 ? 0 : start + kOverhang,
                end == time_limit ? end : end - kOverhang,
                {cells.lower_bound({start, 0}), cells.lower_bound({end, 0})}};
    if (image.cells.empty()) continue;
    for (const auto& [c, sample] : image.cells) {
      const bool examined = s.noisy_check && (start == 0 || !s.noisy_first_fragment_only) &&
                            !(s.o2_noisy_pads && o2_overlooks_pad(row % kRows, c.pad));
      if (examined && image.is_noisy(c.pad, image.owned_start, image.owned_end))
        noisy.insert(c.pad);
    }
    image.noisy = noisy;
    for (const auto& [c, sample] : image.cells) {
      if (image.is_peak(c)) image.peaks.insert(c);
    }
    images.push_back(std::move(image));
  }
  return images;
}

void add_row(std::vector<Found> found, std::uint32_t row, Clusters& clusters) {
  std::stable_sort(found.begin(), found.end(), [](const Found& a, const Found& b) {
    return canonical_key(a.record) < canonical_key(b.record);
  });
  for (const Found& each : found) {
    clusters.records.push_back(each.record);
    if (clusters.labels.present()) clusters.labels.push_back(each.labels);
  }
  clusters.row_start[row + 1] = clusters.size();
}

Clusters cluster(const Digits& digits, const Conditions& conditions) {
  const Detector detector = conditions.detector();
  Clusters clusters;
  if (conditions.settings.cluster.labels) clusters.labels = Lists::none();
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    std::vector<Found> found;
    for (const Image& image : images_of(digits, row, conditions, detector)) {
      for (const At peak : image.peaks) {
        if (!image.owns(peak)) continue;
        if (const auto cluster = image.cluster_at(peak)) found.push_back(*cluster);
      }
    }
    add_row(std::move(found), row, clusters);
  }
  return clusters;
}

}  // namespace driftlock::oracle

// The oracle of docs/neural.md, steps 1 to 7. It takes the peaks and the shares from image.hpp.

#include "property-tests/oracles/image.hpp"
#include "src/core/nn/activation.hpp"

namespace driftlock::oracle {
namespace {

using Line = std::vector<float>;

/// Step 2, inference.
Line evaluate(const nn::Network& network, Line values) {
  for (float& value : values) value = network.half_input ? formulas::rounded_to_half(value) : value;
  for (const nn::Layer& layer : network.layers) {
    Line sums(layer.bias.begin(), layer.bias.end());
    for (std::size_t j = 0; j < layer.outputs; ++j) {
      for (std::size_t k = 0; k < layer.inputs; ++k)
        sums[j] = std::fma(values[k], layer.weights[k * layer.outputs + j], sums[j]);
      sums[j] = formulas::finished(sums[j], layer.finish);
    }
    if (layer.finish.activation == nn::Activation::kSoftmax)
      formulas::apply_softmax(sums, layer.finish.to_half);
    values = sums;
  }
  return values;
}

struct Finder {
  static constexpr int kRowsPerSector = 152;  ///< In the numbering of global rows.

  const Settings& settings;
  const nn::Models& models;
  Detector detector;
  std::vector<std::vector<Image>> images;  ///< By global row.

  [[nodiscard]] int pads_in(int row) const { return static_cast<int>(detector.row.at(row).pads); }
  [[nodiscard]] int row_count() const { return static_cast<int>(detector.rows); }
  [[nodiscard]] bool is_in_first_chamber(int row) const { return detector.chamber_of(row) == 0; }

  /// The window's element that lies `i` rows, `j` pads and `k` time bins from the peak.
  [[nodiscard]] float element(int sector, int row, At peak, int charge, int i, int j, int k) const {
    const auto boundary = static_cast<float>(settings.nn.boundary);
    if (row + i < 0 || row + i >= row_count() ||
        is_in_first_chamber(row) != is_in_first_chamber(row + i))
      return boundary;
    const At cell = peak.plus(j + (pads_in(row + i) - pads_in(row)) / 2, k);
    if (cell.pad < 0 || cell.pad >= pads_in(row + i) || cell.time < 0 ||
        cell.time >= time_limit_of(settings)) {
      return boundary;
    }
    for (const Image& image : images[sector * kRowsPerSector + row + i]) {
      if (image.owns(cell))
        return static_cast<float>(image.value(cell, settings.nn.share_first)) /
               static_cast<float>(charge);
    }
    return 0;
  }

  /// Step 1, window.
  [[nodiscard]] Line window_of(int sector, int row, At peak, int charge) const {
    const NnSettings& s = settings.nn;
    Line window;
    for (int i = -s.half_rows; i <= s.half_rows; ++i) {
      for (int j = -s.half_pads; j <= s.half_pads; ++j) {
        for (int k = -s.half_bins; k <= s.half_bins; ++k)
          window.push_back(element(sector, row, peak, charge, i, j, k));
      }
    }
    if (!s.index_data) return window;
    for (const auto& [part, whole] : {std::pair(sector, static_cast<int>(detector.sectors())),
                                      {row, row_count()},
                                      {peak.pad, pads_in(row)}})
      window.push_back(static_cast<float>(part) / static_cast<float>(whole));
    return window;
  }

  /// Step 3, label.
  [[nodiscard]] int label_of(const Line& scores) const {
    if (scores.empty()) return 1;
    if (std::ranges::any_of(scores, [](float score) { return std::isnan(score); })) return 0;
    const double threshold = settings.nn.threshold;
    if (scores.size() == 1) {
      return scores[0] > static_cast<float>(
                             settings.nn.logits ? std::log(threshold / (1 - threshold)) : threshold)
                 ? 1
                 : 0;
    }
    return std::min<int>(std::ranges::find(scores, std::ranges::max(scores)) - scores.begin(), 2);
  }

  /// The earliest and the latest time to which step 6 may move a cluster.
  [[nodiscard]] Floats2 time_range() const {
    constexpr float kSpareDriftCm = 5;
    constexpr float kPulseLengthBins = 16;
    constexpr float kLastBinInO2 = 600;
    constexpr float kBeyondPadsCm = 49;
    const float length = detector.drift_length_cm;
    const RunSettings& run = settings.run;
    auto last = static_cast<float>(time_limit_of(settings) - 1);
    if (run.last_time_bin != 0) return {0, last};
    const float full_drift =
        std::floor((length + kSpareDriftCm) / run.drift_per_bin + run.time_origin) +
        kPulseLengthBins;
    last = std::min(last, std::max(kLastBinInO2, full_drift));
    // These drift lengths lie equally far from the central electrode.
    Floats2 range{-kBeyondPadsCm, length + (length + kBeyondPadsCm)};
    for (float& end : range)
      end = std::clamp(end / run.drift_per_bin + run.time_origin + settings.cluster.time_shift,
                       0.0F, last);
    return range;
  }

  /// Step 5, outline, and the clamps of step 6, along the pads or along time.
  [[nodiscard]] Image::Axis axis_of(const Image& image, At at, const nn::Peak& peak,
                                    bool along_pads, float offset, float sigma) const {
    int total = 0;
    int split = settings.nn.split_flags ? image.axis_of(at, along_pads, total).split : 0;
    if (peak.label == 2) split = 1;
    int beside = 0;
    for (const int across : {-1, 1}) {
      for (const int along : {-1, 0, 1})
        beside += image.value(along_pads ? at.plus(across, along) : at.plus(along, across),
                              settings.nn.share_first);
    }
    const auto from = static_cast<float>(along_pads ? at.pad : at.time);
    const Floats2 range =
        along_pads ? Floats2{0, static_cast<float>(image.pads - 1)} : time_range();
    return {std::clamp(from + offset, std::min(range[0], from), std::max(range[1], from)),
            peak.estimated == 1 && beside == 0 ? 0 : std::max(sigma, 0.0F), split};
  }

  /// Step 4, estimates, and step 6, publishing.
  void publish(const Image& image, At at, const Line& window, nn::Peak& peak,
               std::vector<Found>& found) const {
    const bool two = peak.label == 2 && settings.nn.pairs && models[nn::kPairRegressor];
    const Line y =
        evaluate(*models[two ? nn::kPairRegressor : nn::kSingleRegressor]->network, window);
    peak.estimated = two ? 2 : 1;
    peak.estimates[0] = {y[0], y[1], y[2], y[3], y[4]};
    if (two) peak.estimates = {{{y[0], y[2], y[4], y[6], y[8]}, {y[1], y[3], y[5], y[7], y[9]}}};
    for (int which = 0; which < peak.estimated; ++which) {
      const nn::Estimate& e = peak.estimates[which];
      if (!std::isfinite(double{e.pad_offset} + e.time_offset + e.sigma_pad + e.sigma_time +
                         e.charge_ratio))
        continue;
      const float total =
          std::floor(static_cast<float>(peak.charge) / Image::kAdc * e.charge_ratio + 0.5F);
      const auto cluster = image.finished(
          at, axis_of(image, at, peak, true, e.pad_offset, e.sigma_pad),
          axis_of(image, at, peak, false, e.time_offset, e.sigma_time),
          static_cast<int>(std::clamp(total, 0.0F, float{UINT16_MAX})), settings.nn.share_first);
      if (cluster) found.push_back(*cluster);
    }
  }

  /// Steps 1 to 6 for one peak.
  void judge(int global_row, const Image& image, At at, nn::Peaks& peaks,
             std::vector<Found>& found) const {
    const Line window =
        window_of(global_row / kRowsPerSector, global_row % kRowsPerSector, at, image.q(at));
    const Line scores =
        settings.nn.classify ? evaluate(*models[nn::kClassifier]->network, window) : Line();
    peaks.windows.insert(peaks.windows.end(), window.begin(), window.end());
    peaks.scores.insert(peaks.scores.end(), scores.begin(), scores.end());
    peaks.records.push_back({make_cell(at.time, at.pad), static_cast<std::uint16_t>(image.q(at)),
                             static_cast<std::uint8_t>(label_of(scores))});
    if (peaks.records.back().label == 0) return;
    if (!settings.nn.classical_estimate)
      return publish(image, at, window, peaks.records.back(), found);
    if (const auto cluster = image.cluster_at(at)) found.push_back(*cluster);
  }
};

}  // namespace

Clusters cluster_neurally(const Digits& digits, const Conditions& conditions) {
  Finder finder{conditions.settings, conditions.models, conditions.detector()};
  for (std::uint32_t row = 0; row < kGlobalRows; ++row)
    finder.images.push_back(images_of(digits, row, conditions, finder.detector));
  Clusters clusters;
  if (conditions.settings.cluster.labels) clusters.labels = Lists::none();
  nn::Peaks& peaks = clusters.peaks.emplace();
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    std::vector<Found> found;
    for (const Image& image : finder.images[row]) {
      for (const At at : image.peaks) {
        if (image.owns(at)) finder.judge(static_cast<int>(row), image, at, peaks, found);
      }
    }
    add_row(std::move(found), row, clusters);  // Step 7, order.
    peaks.row_start[row + 1] = peaks.size();
  }
  return clusters;
}

}  // namespace driftlock::oracle

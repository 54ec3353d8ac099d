// Step 1 of docs/neural.md. The whole fill copies windows out of a small image of the rows around
// the peak's. The fill by element searches the digits for each cell.

#include "reference/nn/windows.hpp"

#include <algorithm>
#include <cstring>

namespace driftlock::reference {
namespace {

/// One image serves the peaks of this many time bins. We chose it, and no result depends on it.
constexpr int kWindowTileBins = 64;

}  // namespace

WindowFiller::WindowFiller(const RowTask& task, ConstSpan<RowSurvey> surveys,
                           HostArray<float>& image)
    : task_(task),
      settings_(task.conditions.settings.nn),
      window_(settings_),
      own_pads_(static_cast<int>(task.pads())),
      planes_(window_.rows),
      image_(image),
      image_pads_(own_pads_ + window_.pads - 1),
      image_bins_(kWindowTileBins + window_.bins - 1) {
  image_.resize(std::max(image_.size(), window_.rows * image_pads_ * image_bins_ + kOverrun), 0);
  const auto own = static_cast<int>(task.global_row % kRows);
  const int first_outer_row = nn::first_outer_row(task.detector);
  const auto rows = static_cast<int>(task.detector.rows);
  const bool is_inner = own < first_outer_row;
  const int first = std::max(own - settings_.half_rows, is_inner ? 0 : first_outer_row);
  const int end = std::min(own + settings_.half_rows + 1, is_inner ? first_outer_row : rows);
  for (int row = first; row < end; ++row) {
    const std::uint32_t global_row = task.global_row - own + row;
    const auto pads = static_cast<int>(task.detector.row[row].pads);
    planes_[row - own + settings_.half_rows] = {
        ConstSpan<Cell>(task.digits.cell)
            .slice(task.digits.row_start[global_row], task.digits.row_start[global_row + 1]),
        surveys[global_row].values.data(), pads, (pads - own_pads_) / 2};
  }
}

WindowFiller::~WindowFiller() { paint(false); }

void WindowFiller::fill(const SurveyedPeak& peak, float* window) {
  if (task_.conditions.settings.processing.nn_fill == NnFill::kWhole) {
    fill_whole(peak, window);
  } else {
    for (std::uint32_t i = 0; i < window_.cells(); ++i) window[i] = element(peak, i);
  }
  if (!settings_.index_data) return;
  const std::uint32_t sector = task_.global_row / kRows;
  float* const index_data = window + window_.cells();
  index_data[0] = static_cast<float>(sector) / static_cast<float>(task_.detector.sectors());
  index_data[1] =
      static_cast<float>(task_.global_row % kRows) / static_cast<float>(task_.detector.rows);
  index_data[2] = static_cast<float>(pad_of(peak.cell)) / static_cast<float>(own_pads_);
}

void WindowFiller::fill_whole(const SurveyedPeak& peak, float* window) {
  const auto bin = static_cast<int>(time_bin_of(peak.cell));
  if (!tile_start_ || bin >= *tile_start_ + kWindowTileBins) {
    paint(false);
    tile_start_ = bin;
    paint(true);
  }
  const nn::Window size = window_;
  const float* corner = &image_[pad_of(peak.cell) * image_bins_ + (bin - *tile_start_)];
  float* line = window;
  for (std::size_t plane = 0; plane < size.rows; ++plane, corner += image_pads_ * image_bins_) {
    for (std::size_t pad = 0; pad < size.pads; ++pad, line += size.bins) {
      for (std::size_t k = 0; k < size.bins; k += kOverrun + 1)
        std::memcpy(line + k, corner + pad * image_bins_ + k, (kOverrun + 1) * sizeof(float));
    }
  }
  const auto charge = static_cast<float>(peak.charge);
  for (float& value : Span<float>(window, size.cells())) value /= charge;
  mark_boundaries(peak, window);
}

void WindowFiller::mark_boundaries(const SurveyedPeak& peak, float* window) const {
  const auto boundary = static_cast<float>(settings_.boundary);
  const auto pads = static_cast<int>(window_.pads);
  const auto bins = static_cast<int>(window_.bins);
  const int first_bin = static_cast<int>(time_bin_of(peak.cell)) - settings_.half_bins;
  const int early = std::max(-first_bin, 0);
  const int late = std::max(first_bin + bins - static_cast<int>(task_.fragments.time_limit()), 0);
  for (const Plane& plane : planes_) {
    const int first_pad =
        static_cast<int>(pad_of(peak.cell)) - settings_.half_pads + plane.pad_offset;
    float* const end = window + std::ptrdiff_t{pads} * bins;
    const int low = std::clamp(-first_pad, 0, pads) * bins;
    const int high = std::clamp(first_pad + pads - plane.pads, 0, pads) * bins;
    std::fill_n(window, low, boundary);
    std::fill_n(end - high, high, boundary);
    for (; early + late > 0 && window != end; window += bins) {
      std::fill_n(window, early, boundary);
      std::fill_n(window + bins - late, late, boundary);
    }
    window = end;
  }
}

float WindowFiller::element(const SurveyedPeak& peak, std::uint32_t index) const {
  const Plane& plane = planes_[index / window_.bins / window_.pads];
  const int pad = static_cast<int>(pad_of(peak.cell) + index / window_.bins % window_.pads) -
                  settings_.half_pads + plane.pad_offset;
  const int bin =
      static_cast<int>(time_bin_of(peak.cell) + index % window_.bins) - settings_.half_bins;
  if (pad < 0 || pad >= plane.pads || bin < 0 ||
      bin >= static_cast<int>(task_.fragments.time_limit())) {
    return static_cast<float>(settings_.boundary);
  }
  const Cell* digit = std::lower_bound(plane.cells.begin(), plane.cells.end(), make_cell(bin, pad));
  if (digit == plane.cells.end() || *digit != make_cell(bin, pad)) return 0;
  return static_cast<float>(plane.values[digit - plane.cells.begin()]) /
         static_cast<float>(peak.charge);
}

void WindowFiller::paint(bool visible) {
  if (!tile_start_) return;
  const int first_bin = *tile_start_ - settings_.half_bins;
  const Cell begin = make_cell(std::max(first_bin, 0), 0);
  const Cell end = make_cell(first_bin + image_bins_, 0);
  float* plane_image = image_.data();
  for (const Plane& plane : planes_) {
    const int first_pad = plane.pad_offset - settings_.half_pads;
    for (const Cell* digit = std::lower_bound(plane.cells.begin(), plane.cells.end(), begin);
         digit != plane.cells.end() && *digit < end; ++digit) {
      const std::uint32_t column = pad_of(*digit) - first_pad;
      if (column >= image_pads_) continue;  // A negative column wraps around, and is skipped too.
      plane_image[column * image_bins_ + (time_bin_of(*digit) - first_bin)] =
          visible ? plane.values[digit - plane.cells.begin()] : 0;
    }
    plane_image += image_pads_ * image_bins_;
  }
}

}  // namespace driftlock::reference

#pragma once

#include <driftlock/core/nn/peaks.hpp>
#include <driftlock/reference/clustering/survey.hpp>

namespace driftlock::reference {

/// Fills the networks' inputs for the peaks of one row. Those must come in ascending time.
class WindowFiller {
 public:
  /// `image` is working memory, all zero before and after.
  WindowFiller(const RowTask& task, ConstSpan<RowSurvey> surveys, HostArray<float>& image);
  ~WindowFiller();
  WindowFiller(const WindowFiller&) = delete;
  WindowFiller& operator=(const WindowFiller&) = delete;

  /// `fill` may write this many values beyond the window.
  static constexpr std::size_t kOverrun = 3;

  void fill(const SurveyedPeak& peak, float* window);

 private:
  /// One of the window's rows. Beyond a boundary it has no pads.
  struct Layer {
    ConstSpan<Cell> cells;
    const std::uint16_t* values = nullptr;
    int pads = 0;
    int pad_offset = 0;  ///< Its pad that faces pad 0 of the peak's row.
  };

  void fill_whole(const SurveyedPeak& peak, float* window);
  void mark_boundaries(const SurveyedPeak& peak, float* window) const;
  [[nodiscard]] float element(const SurveyedPeak& peak, std::uint32_t index) const;
  /// Writes the values of the tile and its halo to the image, or wipes them.
  void paint(bool visible);

  const RowTask& task_;
  const NnSettings& settings_;
  nn::Window window_;
  int own_pads_;
  std::vector<Layer> layers_;
  /// By layer, by pad of the peak's row, and by time bin; the last two with a halo.
  HostArray<float>& image_;
  std::size_t image_pads_, image_bins_;
  std::optional<int> tile_start_;
};

}  // namespace driftlock::reference

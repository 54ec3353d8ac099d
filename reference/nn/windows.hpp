#pragma once

// Step 1 of docs/neural.md.

#include <driftlock/core/nn/peaks.hpp>
#include "reference/clustering/survey.hpp"

namespace driftlock::reference {

/// Fills the networks' inputs for the peaks of one row. Those must come in ascending time.
class WindowFiller {
 public:
  /// `image` is working memory, all zero before and after.
  WindowFiller(const RowTask& task, ConstSpan<RowSurvey> surveys, HostArray<float>& image);
  ~WindowFiller();
  WindowFiller(const WindowFiller&) = delete;
  WindowFiller& operator=(const WindowFiller&) = delete;

  /// `fill` copies four values at a time, so it may write this many beyond the window.
  static constexpr std::size_t kOverrun = 3;

  /// Step 1, window.
  void fill(const SurveyedPeak& peak, float* window);

 private:
  /// One of the pad rows that the window covers. A row that is out of bounds has no pads.
  struct Plane {
    ConstSpan<Cell> cells;
    const std::uint16_t* values = nullptr;
    int pads = 0;
    int pad_offset = 0;  ///< Added to a pad of the peak's row, it gives the pad that faces it.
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
  std::vector<Plane> planes_;
  /// The cells' values, by plane, then by pad of the peak's row, then by time bin. Pads and bins
  /// have a halo of half a window on either side.
  HostArray<float>& image_;
  std::size_t image_pads_, image_bins_;
  std::optional<int> tile_start_;
};

}  // namespace driftlock::reference

#pragma once

// The host functions that launch steps 1 to 7 of docs/neural.md.

#include <driftlock/core/backend.hpp>
#include "gpu/kernels/clustering/measure.hpp"

namespace driftlock::gpu {

/// The frame's peaks, and all that lies around them.
struct PeakSites {
  Geometry geometry;
  SharedCells shared;
  ConstSpan<std::uint32_t> slots;
  std::uint32_t time_limit;

  __device__ std::uint32_t digit(std::size_t peak) const {
    return slots[peak] / shared.layers.count;
  }
  /// The peaks from `first` to before `end`, for one batch.
  [[nodiscard]] PeakSites slice(std::size_t first, std::size_t end) const {
    return {geometry, shared, slots.slice(first, end), time_limit};
  }
};

/// Each digit's share, in the fragment that owns the digit.
DeviceArray<std::uint16_t> share_charges(Stream& stream, const SharedCells& shared,
                                         const Fragments& fragments);

/// Step 1, window. `values` has each digit's value, and `windows` gets one window for each peak.
void fill_windows(Stream& stream, const PeakSites& sites, ConstSpan<std::uint16_t> values,
                  const Settings& settings, Span<float> windows);

/// A model whose weights are on the device. The model must outlast it.
class DeviceModel {
 public:
  DeviceModel(Stream& stream, const nn::Model& model);

  [[nodiscard]] std::uint32_t outputs() const { return model_.outputs; }
  /// Step 2, inference. It evaluates the `chosen` windows, or all of them if `chosen` is empty.
  void run(Stream& stream, ConstSpan<float> windows, ConstSpan<std::uint32_t> chosen,
           Span<float> outputs) const;

 private:
  void run_on_host(Stream& stream, ConstSpan<float> windows, ConstSpan<std::uint32_t> chosen,
                   Span<float> outputs) const;

  const nn::Model& model_;
  std::vector<DeviceArray<float>> weights_, biases_;
};

/// Step 3, label. It starts each peak's record. Without scores, every peak is one cluster.
void label_peaks(Stream& stream, const PeakSites& sites, ConstSpan<float> scores, float threshold,
                 Span<nn::Peak> peaks);

/// Step 5, outline.
DeviceArray<Outline> outline_peaks(Stream& stream, const PeakSites& sites,
                                   const Settings& settings);

/// A batch's peaks, and two places for the clusters of each.
struct Publication {
  Span<nn::Peak> peaks;
  ConstSpan<Outline> outlines;
  Span<Cluster> clusters;
  Span<std::uint8_t> passes_cuts;
};

/// Step 6, publishing. It makes one or two clusters of each of the `chosen` peaks, from a
/// regressor's `outputs`.
void publish(Stream& stream, nn::Role role, const PeakSites& sites, ConstSpan<std::uint32_t> chosen,
             ConstSpan<float> outputs, const Settings& settings, const Publication& to);

struct NeuralVerdicts {
  DevicePeaks peaks;
  /// Two places for each peak; none with `nn.classicalEstimate`.
  DeviceArray<Cluster> clusters;
  DeviceArray<std::uint8_t> passes_cuts;
};

/// Steps 1 to 6, batch by batch.
NeuralVerdicts judge_peaks(Stream& stream, const PeakSites& sites, const Conditions& conditions);

/// Step 7, order.
PlacedClusters sort_published(Stream& stream, const PeakSites& sites,
                              const NeuralVerdicts& verdicts);

}  // namespace driftlock::gpu

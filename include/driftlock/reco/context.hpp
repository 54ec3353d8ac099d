#pragma once

// The reconstruction as a library. docs/library.md is the manual.

#include <driftlock/reco/configuration.hpp>
#include <driftlock/reco/results.hpp>

namespace driftlock::reco {

/// Exactly what `workflow.inputs` names, and perhaps the truth.
struct Inputs {
  std::optional<Product<Digits>> digits;
  std::optional<Product<Pages>> pages;  ///< In place of the digits.
  std::optional<Product<Clusters>> clusters;
  std::optional<Product<SectorTracks>> sector_tracks;
  std::optional<Product<MergedTracks>> tracks;
  std::optional<Product<EncodedClusters>> compressed;
  std::optional<Product<Truth>> truth;  ///< For QA and the display.
};

/// What is absent stays as it is. An empty map stands for a perfect detector.
struct CalibrationUpdate {
  std::optional<HostArray<std::uint16_t>> gain_code;
  std::optional<HostArray<std::uint8_t>> dead;
  std::optional<HostArray<Shift>> distortion;
  std::optional<float> drift_per_bin, time_origin;
  std::optional<nn::Models> models;
};

/// Each runs on the thread that called `process`. What one throws ends the frame.
struct Callbacks {
  /// Runs once, when the clusters exist. It may give what clustering did not need.
  std::function<void(std::optional<Product<Truth>>& truth, Destinations& destinations)> update;
  /// Runs once, after `update`.
  std::function<void()> notify;
  /// Runs before each stage, and between the slices of a long frame.
  std::function<void()> poll;
};

/// Reconstructs frame after frame. Contexts share nothing, so each may work on a thread of its own.
class Context {
 public:
  /// Throws InputError for a bad configuration, and BackendUnavailable if a back end cannot run
  /// here or lacks its step.
  explicit Context(Configuration configuration);
  ~Context();
  Context(Context&& other) noexcept;
  Context& operator=(Context&& other) noexcept;

  /// As it was given.
  [[nodiscard]] const Configuration& configuration() const;
  /// With `backend.fallback`: which back ends gave way to cpu, and why.
  [[nodiscard]] const std::vector<std::string>& fallbacks() const;

  /// Takes effect when the next frame starts or, but for gains and networks, once a running frame
  /// has had its `update` callback. Any thread may call it. If it throws InputError, nothing
  /// changes.
  void update(CalibrationUpdate update);

  /// Gives all of a frame's results, or throws and is ready for the next frame: InputError for bad
  /// input, CapacityError beyond a limit, OutputError for a destination, and DeviceFault.
  /// Only DeviceLost is final: that device then refuses every frame until the process ends.
  Results process(Inputs inputs, Destinations destinations = {}, const Callbacks& callbacks = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace driftlock::reco

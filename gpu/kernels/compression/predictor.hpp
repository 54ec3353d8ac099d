#pragma once

// Steps 3 and 8 of docs/compression.md, prediction and replay, for one GPU thread.

#include <driftlock/core/formulas/packing.hpp>
#include <driftlock/gpu/runtime/launch.hpp>
#include "gpu/kernels/stages.hpp"

namespace driftlock::gpu {

/// Where a cluster is, in packed units.
struct ClusterPlace {
  std::uint32_t sector, row, pad, time;
};

/// One thread's walk along a chain. Compression and decompression both use it, so they agree.
class Predictor {
 public:
  __device__ Predictor(const Geometry& geometry, float bz, std::uint8_t code,
                       const ClusterPlace& first)
      : geometry_(geometry),
        field_(kCurvaturePerKg * bz),
        sector_(first.sector),
        first_time_(first.time),
        row_(formulas::model_row(geometry[first.row], first.sector, geometry.shape)),
        state_(formulas::start_chain(static_cast<float>(first.pad), static_cast<float>(code), row_,
                                     field_)) {}

  /// Sets the pad and time of `place` from its sector and row. Returns false if the chain cannot
  /// go there.
  __device__ bool predict(ClusterPlace& place) {
    int turn = -1;
    while (turn <= 1 && geometry_.shape.neighbour(sector_, turn) != place.sector) ++turn;
    if (turn > 1 || lost_) return false;
    sector_ = place.sector;
    row_ = formulas::model_row(geometry_[place.row], place.sector, geometry_.shape);
    if (!formulas::advance_chain(state_, row_, static_cast<float>(turn), field_, true,
                                 geometry_.shape))
      return false;
    const formulas::PackedPosition<float> predicted = formulas::predict(state_, row_);
    place.pad = static_cast<std::uint32_t>(predicted.pad);
    place.time = formulas::predicted_time(first_time_, predicted.time);
    return true;
  }

  /// Corrects the state by the cluster that was just predicted. If that fails, so will `predict`.
  __device__ void update(const ClusterPlace& actual) {
    lost_ = !formulas::update_chain(
        state_, row_, formulas::chain_position(actual.pad, actual.time, first_time_), true);
  }

 private:
  const Geometry& geometry_;
  float field_;
  std::uint32_t sector_, first_time_;
  formulas::ModelRow<float> row_;
  TrackState state_;
  bool lost_ = false;
};

}  // namespace driftlock::gpu

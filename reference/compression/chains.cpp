// The predictor, one chain to a lane. Highway compiles this file once per instruction set.

#include <driftlock/reference/compression/chains.hpp>

#include <driftlock/reference/simd/targets.hpp>

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "driftlock/reference/compression/chains.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace driftlock::reference::HWY_NAMESPACE {
namespace {

#include <driftlock/reference/simd/lanes.inl.hpp>

using Lanes = std::array<float, kLanes>;

/// Up to kLanes chains of similar length, which advance together.
class ChainGroup {
 public:
  ChainGroup(Replay replay, ConstSpan<Chain*> chains, Span<ChainPoint> points, float field)
      : replay_(replay), chains_(chains), points_(points), field_(field) {}

  void run() {
    Lanes code{};
    for (std::size_t lane = 0; lane < chains_.size(); ++lane) {
      set_row(lane, point(lane, 0));
      pad_[lane] = point(lane, 0).pad;
      code[lane] = chains_[lane]->curvature_code;
    }
    TrackStateOf<Floats> t = start_chain(load(pad_.data()), load(code.data()), row(), field_);

    for (std::uint32_t step = 1; aim(step); ++step) {
      const ModelRow<Floats> next = row();
      const Mask moved =
          advance_chain(t, next, load(turn_.data()), field_, load(active_.data()) > 0.0F);
      const PackedPosition<Floats> predicted = predict(t, next);
      store(predicted.pad, pad_.data());
      store(predicted.time, time_.data());
      convert(step, lane_bits(moved));
      const Mask updated = update_chain(t, next, {load(pad_.data()), load(time_.data())}, moved);
      for (std::uint32_t lost = lane_bits(moved && !updated); lost != 0; lost &= lost - 1) {
        chains_[std::countr_zero(lost)]->length = step + 1;
      }
    }
  }

 private:
  ChainPoint& point(std::size_t lane, std::uint32_t step) {
    return points_[chains_[lane]->first_point + step];
  }
  [[nodiscard]] HWY_INLINE ModelRow<Floats> row() const {
    return {load(x_.data()), load(pad_width_.data()), load(half_pads_.data())};
  }
  HWY_INLINE void set_row(std::size_t lane, const ChainPoint& at) {
    const auto model = formulas::model_row(geometry_[at.global_row % kRows], at.global_row / kRows);
    x_[lane] = model.x;
    pad_width_[lane] = model.pad_width;
    half_pads_[lane] = model.half_pads;
  }

  /// Sets up the lanes for their points at `step`, and returns whether any has one. A chain ends
  /// before a sector that is not its last one or a neighbour.
  HWY_INLINE bool aim(std::uint32_t step) {
    bool some = false;
    for (std::size_t lane = 0; lane < chains_.size(); ++lane) {
      active_[lane] = 0;
      if (step >= chains_[lane]->length) continue;
      const std::uint32_t from = point(lane, step - 1).global_row / kRows;
      const std::uint32_t to = point(lane, step).global_row / kRows;
      turn_[lane] = 0;
      if (to != from) {
        turn_[lane] = to == neighbour_sector(from, 1) ? 1.0F : -1.0F;
        if (to != neighbour_sector(from, static_cast<int>(turn_[lane]))) {
          chains_[lane]->length = step;
          continue;
        }
      }
      set_row(lane, point(lane, step));
      active_[lane] = 1;
      some = true;
    }
    return some;
  }

  /// Converts the points at `step`, and replaces the predictions by the true positions.
  HWY_INLINE void convert(std::uint32_t step, std::uint32_t moved) {
    for (std::size_t lane = 0; lane < chains_.size(); ++lane) {
      if ((moved >> lane & 1) == 0) {
        chains_[lane]->length = std::min(chains_[lane]->length, step);
        continue;
      }
      ChainPoint& at = point(lane, step);
      const std::uint32_t first_time = point(lane, 0).time;
      const auto pad = static_cast<std::uint16_t>(pad_[lane]);
      const std::uint32_t time = formulas::predicted_time(first_time, time_[lane]);
      if (replay_ == Replay::kResidualsToPositions) {
        at.pad += pad;
        at.time = (at.time + time) & kPackedTimeMask;
      }
      const auto actual = formulas::chain_position(at.pad, at.time, first_time);
      pad_[lane] = actual.pad;
      time_[lane] = actual.time;
      if (replay_ == Replay::kPositionsToResiduals) {
        at.pad -= pad;
        at.time = (at.time - time) & kPackedTimeMask;
      }
    }
  }

  Replay replay_;
  ConstSpan<Chain*> chains_;
  Span<ChainPoint> points_;
  float field_;
  const std::array<RowGeometry, kRows>& geometry_ = row_geometry();
  Lanes x_{}, pad_width_{}, half_pads_{}, turn_{}, active_{}, pad_{}, time_{};
};

void replay_all(Replay replay, Span<Chain> chains, Span<ChainPoint> points, float bz) {
  std::vector<Chain*> by_length;
  for (Chain& chain : chains) {
    if (chain.length > 1) by_length.push_back(&chain);
  }
  std::sort(by_length.begin(), by_length.end(),
            [](const Chain* a, const Chain* b) { return a->length > b->length; });
  for (std::size_t i = 0; i < by_length.size(); i += kLanes) {
    const std::size_t count = std::min<std::size_t>(kLanes, by_length.size() - i);
    ChainGroup(replay, {&by_length[i], count}, points, kCurvaturePerKg * bz).run();
  }
}

}  // namespace
}  // namespace driftlock::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace driftlock::reference {

void replay_chains(Replay replay, Span<Chain> chains, Span<ChainPoint> points, float bz,
                   SimdTarget simd) {
  DRIFTLOCK_SIMD_VERSION(simd, replay_all)(replay, chains, points, bz);
}

}  // namespace driftlock::reference
#endif

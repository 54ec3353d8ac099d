#pragma once

#include "simulator/model.hpp"

namespace driftlock::simulator {

/// What one particle adds to one cell.
struct Contribution {
  Cell cell;
  float charge_adc;
  std::uint32_t particle;
};

/// A row is worked off in tiles of this many time bins, which stay in the cache.
inline constexpr std::uint32_t kTileBins = 256;

/// Spreads a row's avalanches over its pads and its `time_bins`.
class Induction {
 public:
  Induction(ConstSpan<Avalanche> avalanches, const RowGeometry& row, std::uint32_t time_bins,
            const SimSettings& sim);

  /// Appends the contributions to one tile, in the order of the particles. A particle may come
  /// several times in a cell.
  void induce(std::uint32_t tile, HostArray<Contribution>& list);

  /// Of all tiles, in the order of the particles.
  std::vector<Signal> signals();

 private:
  struct Box {
    int first_pad, end_pad, first_bin, end_bin;
  };
  /// Nearby avalanches of one particle, and the cells that they reach.
  struct Patch {
    std::uint32_t first, end;
    Box box;
  };

  [[nodiscard]] float width_in_pads(const Avalanche& a) const;
  [[nodiscard]] Box box_of(const Avalanche& a) const;
  void add(const Avalanche& a, const Box& patch);
  void draw(const Patch& patch);
  void list_cells(const Patch& patch, int first_bin, int end_bin,
                  HostArray<Contribution>& list) const;

  ConstSpan<Avalanche> avalanches_;
  int pads_, time_bins_;
  float response_pads_;
  const SimSettings& sim_;
  int tail_bins_;
  std::vector<std::vector<Patch>> patches_by_tile_;
  HostArray<float> profile_;
  HostArray<float> charge_;  // Of a patch, by pad and then time bin.
};

}  // namespace driftlock::simulator

#pragma once

// Steps 3 and 8 of docs/compression.md, prediction and replay.

#include <driftlock/core/formulas/packing.hpp>

namespace driftlock::reference {

/// An attached cluster's place. For all but a chain's first cluster, `replay_chains` turns `pad`
/// and `time` from positions into residuals, or back.
struct ChainPoint {
  std::uint32_t time;
  std::uint16_t pad;
  std::uint8_t row, sector;

  [[nodiscard]] std::uint32_t global_row() const { return sector * kRows + row; }
};

struct Chain {
  std::uint32_t first_point;
  std::uint32_t length;
  std::uint8_t curvature_code;
};

/// This many chains are replayed together, so that the lanes can get chains of similar length.
inline constexpr std::size_t kChainsPerBatch = 128;

enum class Replay { kPositionsToResiduals, kResidualsToPositions };

/// Runs the predictor along each chain, and converts its points in place. A chain is shortened
/// where the predictor cannot go on. Compression and decompression share this, so they agree.
void replay_chains(Replay replay, Span<Chain> chains, Span<ChainPoint> points, float bz,
                   const Detector& detector, SimdTarget simd);

}  // namespace driftlock::reference

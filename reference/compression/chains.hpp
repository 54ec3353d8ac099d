#pragma once

#include <driftlock/core/formulas/packing.hpp>

namespace driftlock::reference {

/// An attached cluster's place. After a chain's first, `pad` and `time` are either positions or
/// residuals.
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

/// Chains that are replayed together: enough to group them by length.
inline constexpr std::size_t kChainsPerBatch = 128;

enum class Replay { kPositionsToResiduals, kResidualsToPositions };

/// Runs the predictor along each chain, and converts its points in place. A chain is shortened
/// where the predictor cannot go on. Encoder and decoder share this, so they cannot drift apart.
void replay_chains(Replay replay, Span<Chain> chains, Span<ChainPoint> points, float bz,
                   SimdTarget simd);

}  // namespace driftlock::reference

#pragma once

#include <driftlock/core/settings.hpp>

#include <Random123/philox.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace driftlock::simulator {

enum class Purpose : std::uint32_t {
  kCollision,
  kParticle,
  kIonisation,
  kSignalNoise,
  kPureNoise,
  kPad,
  kDistortion,
  kCollisionTimes,
  kSecondaries,
  kScattering,
  kNoisyPad,
  kNoisyPadNoise,
  kPedestal,
  kNeutrals,
  kLifetime,
  kDaughters
};

/// The random numbers of one object. They depend on the seed, the purpose and the object's number,
/// and never on what else has been drawn.
class Random {
 public:
  Random(std::uint64_t seed, Purpose purpose, std::uint32_t object, std::uint32_t part = 0)
      : key_{{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)}},
        counter_{{0, part, object, static_cast<std::uint32_t>(purpose)}} {}
  /// For what differs from frame to frame.
  Random(const SimSettings& sim, Purpose purpose, std::uint32_t object, std::uint32_t part = 0)
      : Random(sim.seed, purpose, object, part) {
    counter_[3] |= static_cast<std::uint32_t>(sim.frame) << 8;
  }

  std::uint32_t bits() {
    if (used_ == 4) {
      block_ = r123::Philox4x32()(counter_, key_);
      ++counter_[0];
      used_ = 0;
    }
    return block_[used_++];
  }
  /// Strictly between 0 and 1.
  double uniform() { return (bits() + 0.5) * 0x1p-32; }

 private:
  r123::Philox4x32::key_type key_;
  r123::Philox4x32::ctr_type counter_, block_{};
  unsigned used_ = 4;
};

/// A continuous distribution, tabulated from a density that need not be normalised.
class Distribution {
 public:
  Distribution(double lowest, double highest, const std::function<double(double)>& density);

  /// Takes one random word.
  float operator()(Random& random) const {
    const std::uint32_t bits = random.bits();
    const std::uint32_t bin = bits >> kFractionBits;
    // Interpolating is too coarse in the tails.
    if (bin < kTailBins || bin >= kBins - kTailBins) return quantile((bits + 0.5) * 0x1p-32);
    const float fraction = static_cast<float>(bits % (1U << kFractionBits)) / (1U << kFractionBits);
    return quantiles_[bin] + fraction * (quantiles_[bin + 1] - quantiles_[bin]);
  }

  /// The probability of a value below `x`.
  [[nodiscard]] double cumulative(double x) const {
    const double position = (x - lowest_) * steps_per_unit_;
    if (position <= 0) return 0;
    if (position >= kSteps) return 1;
    const auto step = static_cast<std::uint32_t>(position);
    return cumulative_[step] + (position - step) * (cumulative_[step + 1] - cumulative_[step]);
  }
  [[nodiscard]] float quantile(double probability) const;

 private:
  static constexpr std::uint32_t kSteps = 2048;
  static constexpr std::uint32_t kFractionBits = 22;
  static constexpr std::uint32_t kBins = 1U << (32 - kFractionBits);
  static constexpr std::uint32_t kTailBins = 4;

  double lowest_, steps_per_unit_;
  std::vector<double> cumulative_;
  std::vector<float> quantiles_;
};

/// Mean 0 and width 1, up to 7 widths.
const Distribution& gaussian();
/// Mean 1.
const Distribution& exponential();

std::uint32_t poisson(double mean, Random& random);

}  // namespace driftlock::simulator

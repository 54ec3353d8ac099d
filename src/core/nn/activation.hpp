#pragma once

// The activations of step 2 of docs/neural.md. They use IEEE arithmetic alone, so every back end
// gets the same bits. They are good to a few units in the last place, and have no branches, so that
// a loop over them vectorises.

#include <driftlock/core/formulas.hpp>
#include <driftlock/core/nn/network.hpp>

#include <bit>

namespace driftlock::formulas {

/// Bit patterns of IEEE binary32.
namespace float_bits {
inline constexpr std::uint32_t kSign = 0x80000000;
inline constexpr std::uint32_t kMagnitude = 0x7FFFFFFF;
inline constexpr std::uint32_t kInfinity = 0x7F800000;
inline constexpr std::uint32_t kQuietNan = 0x7FC00000;
inline constexpr int kFractionBits = 23;
inline constexpr int kExponentBias = 127;
}  // namespace float_bits

DRIFTLOCK_FORMULA bool is_nan(float x) {
  return (std::bit_cast<std::uint32_t>(x) & float_bits::kMagnitude) > float_bits::kInfinity;
}

/// Rounds to the nearest binary16 number, with ties to even.
DRIFTLOCK_FORMULA float rounded_to_half(float x) {
  constexpr int kDroppedBits = 13;  // Binary16 keeps 10 of the 23 bits of the fraction.
  constexpr std::uint32_t kDropped = (1U << kDroppedBits) - 1;
  constexpr float kSmallestNormal = 0x1p-14F;
  constexpr float kOverflowsFrom = 65520.0F;  // Half a step above the largest binary16 number.
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const float size = absolute(x);
  const std::uint32_t normal =
      ((bits & float_bits::kMagnitude) + kDropped / 2 + (bits >> kDroppedBits & 1)) & ~kDropped;
  // Floats just above 0.5 are 2^-24 apart, as subnormal binary16 numbers are, so this sum rounds.
  const auto tiny = std::bit_cast<std::uint32_t>((size + 0.5F) - 0.5F);
  const std::uint32_t finite = size < kSmallestNormal ? tiny : normal;
  const std::uint32_t rounded = size < kOverflowsFrom ? finite : float_bits::kInfinity;
  return is_nan(x) ? x : std::bit_cast<float>(rounded | (bits & float_bits::kSign));
}

/// e^x as `scale * (1 + excess)`, where `scale` is a power of two. This form also gives e^x - 1
/// without cancellation.
struct Exponential {
  float scale, excess;

  [[nodiscard]] DRIFTLOCK_FORMULA float value() const { return scale * excess + scale; }
  [[nodiscard]] DRIFTLOCK_FORMULA float minus_one() const { return scale * excess + (scale - 1); }
};

/// Writes x as n ln 2 + r, with a whole n and a small r, so that e^x is 2^n e^r.
DRIFTLOCK_FORMULA Exponential exponential(float x) {
  // We chose these limits so that e^x is a normal number.
  constexpr float kLowest = -86.0F;
  constexpr float kHighest = 87.0F;
  constexpr float kLog2OfE = 1.44269504F;
  // Floats of this size are whole numbers, so adding it rounds to the nearest integer.
  constexpr float kDropsFraction = 0x1.8p23F;
  // ln 2 is kShortLn2 - kShortLn2Error. The first has so few bits that its product with n is exact.
  constexpr float kShortLn2 = 0.693359375F;
  constexpr float kShortLn2Error = 2.12194440e-4F;
  const float bounded = clamped(x, kLowest, kHighest);
  const float n = (bounded * kLog2OfE + kDropsFraction) - kDropsFraction;
  const float r = (bounded - n * kShortLn2) + n * kShortLn2Error;
  // The Taylor series of (e^r - 1 - r) / r^2, whose coefficients are 1/7! to 1/2!.
  float series = r * (1.0F / 5040) + 1.0F / 720;
  series = series * r + 1.0F / 120;
  series = series * r + 1.0F / 24;
  series = series * r + 1.0F / 6;
  series = series * r + 0.5F;
  return {std::bit_cast<float>((static_cast<std::int32_t>(n) + float_bits::kExponentBias)
                               << float_bits::kFractionBits),
          series * r * r + r};
}

DRIFTLOCK_FORMULA float sigmoid(float x) { return 1 / (1 + exponential(-x).value()); }

DRIFTLOCK_FORMULA float hyperbolic_tangent(float x) {
  const float grown = exponential(2 * x).minus_one();
  return grown / (grown + 2);
}

/// The normal distribution's integral up to x, to 1e-7: Abramowitz and Stegun, 7.1.26.
DRIFTLOCK_FORMULA float normal_integral(float x) {
  constexpr float kP = 0.231641888F;  // Their p, divided by the square root of 2.
  constexpr float kA1 = 0.254829592F;
  constexpr float kA2 = -0.284496736F;
  constexpr float kA3 = 1.421413741F;
  constexpr float kA4 = -1.453152027F;
  constexpr float kA5 = 1.061405429F;
  const float t = 1 / (1 + kP * absolute(x));
  float series = t * kA5 + kA4;
  series = series * t + kA3;
  series = series * t + kA2;
  series = series * t + kA1;
  const float tail = 0.5F * series * t * exponential(-0.5F * x * x).value();
  return choose(x < 0, tail, 1 - tail);
}

/// Step 2, inference: a layer's output from one of its sums. Every NaN becomes the same NaN, since
/// devices differ in which they make. A softmax needs all the sums, so it is left to
/// `apply_softmax`.
DRIFTLOCK_FORMULA float finished(float sum, nn::Finish finish) {
  using nn::Activation;
  float y = sum;
  switch (finish.activation) {
    case Activation::kRelu: y = choose(sum < 0, 0.0F, sum); break;
    case Activation::kLeakyRelu: y = choose(sum < 0, finish.alpha * sum, sum); break;
    case Activation::kElu:
      y = choose(sum < 0, finish.alpha * exponential(sum).minus_one(), sum);
      break;
    case Activation::kSigmoid: y = sigmoid(sum); break;
    case Activation::kTanh: y = hyperbolic_tangent(sum); break;
    case Activation::kSilu: y = sum * sigmoid(sum); break;
    case Activation::kGelu: y = sum * normal_integral(sum); break;
    case Activation::kSoftmax: return sum;
    case Activation::kNone: break;
  }
  if (finish.to_half) y = rounded_to_half(y);
  // `exponential` clamps a NaN away, so the sum is tested as well as the result.
  return choose(is_nan(choose(is_nan(sum), sum, y)),
                std::bit_cast<float>(std::uint32_t{float_bits::kQuietNan}), y);
}

/// Replaces one peak's sums by their softmax.
DRIFTLOCK_FORMULA void apply_softmax(Span<float> line, bool to_half) {
  float highest = line[0];
  for (const float x : line) highest = greater(highest, x);
  float total = 0;
  for (float& x : line) {
    x -= highest;
    x = choose(is_nan(x), x, exponential(x).value());
    total += x;
  }
  for (float& x : line) x = finished(x / total, {nn::Activation::kNone, 0, to_half});
}

}  // namespace driftlock::formulas

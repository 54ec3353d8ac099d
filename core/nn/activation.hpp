#pragma once

// The networks' elementary functions, from IEEE arithmetic alone. They are good to a few units in
// the last place, and have no branches, so that a loop over them vectorises.

#include <driftlock/core/formulas.hpp>
#include <driftlock/core/nn/network.hpp>

#include <bit>

namespace driftlock::formulas {

DRIFTLOCK_FORMULA bool is_nan(float x) {
  return (std::bit_cast<std::uint32_t>(x) & 0x7FFFFFFF) > 0x7F800000;
}

/// To the nearest binary16, ties to even.
DRIFTLOCK_FORMULA float rounded_to_half(float x) {
  constexpr std::uint32_t kInfinity = 0x7F800000;
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const float size = absolute(x);
  const std::uint32_t normal = ((bits & 0x7FFFFFFF) + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFU;
  // Just above one half, floats are as far apart as the smallest binary16 numbers.
  const auto tiny = std::bit_cast<std::uint32_t>((size + 0.5F) - 0.5F);
  const std::uint32_t finite = size < 0x1p-14F ? tiny : normal;
  const std::uint32_t rounded = size < 65520.0F ? finite : kInfinity;
  return is_nan(x) ? x : std::bit_cast<float>(rounded | (bits & 0x80000000));
}

/// e^x as `scale * (1 + excess)`, for x clamped to where that is a normal number.
struct Exponential {
  float scale, excess;

  [[nodiscard]] DRIFTLOCK_FORMULA float value() const { return scale * excess + scale; }
  [[nodiscard]] DRIFTLOCK_FORMULA float minus_one() const { return scale * excess + (scale - 1); }
};

DRIFTLOCK_FORMULA Exponential exponential(float x) {
  constexpr float kDropsFraction = 0x1.8p23F;
  const float bounded = clamped(x, -86.0F, 87.0F);
  const float n = (bounded * 1.44269504F + kDropsFraction) - kDropsFraction;
  // ln 2 in two parts, of which the first is short enough for an exact product.
  const float r = (bounded - n * 0.693359375F) + n * 2.12194440e-4F;
  float series = r * (1.0F / 5040) + 1.0F / 720;
  series = series * r + 1.0F / 120;
  series = series * r + 1.0F / 24;
  series = series * r + 1.0F / 6;
  series = series * r + 0.5F;
  return {std::bit_cast<float>((static_cast<std::int32_t>(n) + 127) << 23), series * r * r + r};
}

DRIFTLOCK_FORMULA float sigmoid(float x) { return 1 / (1 + exponential(-x).value()); }

DRIFTLOCK_FORMULA float hyperbolic_tangent(float x) {
  const float grown = exponential(2 * x).minus_one();
  return grown / (grown + 2);
}

/// The normal distribution's integral up to x, to 1e-7: Abramowitz and Stegun, 7.1.26.
DRIFTLOCK_FORMULA float normal_integral(float x) {
  const float t = 1 / (1 + 0.231641888F * absolute(x));
  float series = t * 1.061405429F - 1.453152027F;
  series = series * t + 1.421413741F;
  series = series * t - 0.284496736F;
  series = series * t + 0.254829592F;
  const float tail = 0.5F * series * t * exponential(-0.5F * x * x).value();
  return choose(x < 0, tail, 1 - tail);
}

/// A layer's result from one of its sums. All NaNs become one, as devices differ in which they
/// make. A softmax is left for `apply_softmax`.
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
  return choose(is_nan(choose(is_nan(sum), sum, y)), std::bit_cast<float>(0x7FC00000U), y);
}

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

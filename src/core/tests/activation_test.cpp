#include "src/core/nn/activation.hpp"
#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

using nn::Activation;

TEST(Activations, AgreeWithDoublePrecisionAndPassOnNaN) {
  const std::vector<std::pair<Activation, double (*)(double)>> exact{
      {Activation::kRelu, [](double x) { return std::max(x, 0.0); }},
      {Activation::kLeakyRelu, [](double x) { return x < 0 ? x / 4 : x; }},
      {Activation::kElu, [](double x) { return x < 0 ? std::expm1(x) / 4 : x; }},
      {Activation::kSigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {Activation::kTanh, [](double x) { return std::tanh(x); }},
      {Activation::kSilu, [](double x) { return x / (1 + std::exp(-x)); }},
      {Activation::kGelu, [](double x) { return x * std::erfc(-x / std::sqrt(2.0)) / 2; }}};
  for (const auto& [activation, function] : exact) {
    for (int step = -40000; step <= 20000; ++step) {
      const auto x = static_cast<float>((step % 2 == 0 ? 1 : -1) * std::exp2(step / 1000.0));
      const double limit = 5e-7 * std::fabs(activation == Activation::kGelu ? x : function(x));
      ASSERT_NEAR(formulas::finished(x, {activation, 0.25F}), function(x), limit + 1e-30)
          << static_cast<int>(activation) << " at " << x;
    }
    EXPECT_EQ(std::bit_cast<std::uint32_t>(formulas::finished(-NAN, {activation})), 0x7FC00000);
  }
}

/// Stored scores must stay the same, also where a change would be within the limits above.
TEST(Activations, TheirBitsAreFrozen) {
  std::uint64_t hash = 0;
  for (const Activation activation :
       {Activation::kElu, Activation::kSigmoid, Activation::kTanh, Activation::kGelu}) {
    for (int step = -400000; step <= 400000; ++step) {
      const float y = formulas::finished(static_cast<float>(step) / 4096, {activation, 0.25F});
      hash = 31 * hash + std::bit_cast<std::uint32_t>(y);
    }
  }
  EXPECT_EQ(hash, 15484617950964179554U);
}

TEST(Activations, TheRectifiersLeaveAZeroAsItIs) {
  for (const Activation activation :
       {Activation::kRelu, Activation::kLeakyRelu, Activation::kElu}) {
    for (const float alpha : {-0.25F, 0.25F})
      EXPECT_TRUE(std::signbit(formulas::finished(-0.0F, {activation, alpha})));
  }
}

/// Every finite one, and the floats just around each midpoint.
TEST(Activations, RoundingGoesToTheNearestHalfPrecisionNumberAndTiesToEven) {
  const auto half = [](int bits) {
    const int exponent = bits >> 10;
    return std::ldexp(static_cast<float>(bits % 1024 + (exponent > 0 ? 1024 : 0)),
                      std::max(exponent, 1) - 25);
  };
  for (int bits = 0; bits < 0x7C00; ++bits) {
    const float middle = (half(bits) + half(bits + 1)) / 2;
    const float next = bits + 1 < 0x7C00 ? half(bits + 1) : INFINITY;
    ASSERT_EQ(formulas::rounded_to_half(-half(bits)), -half(bits));
    ASSERT_EQ(formulas::rounded_to_half(std::nextafter(middle, 0.0F)), half(bits));
    ASSERT_EQ(formulas::rounded_to_half(middle), bits % 2 == 0 ? half(bits) : next);
    ASSERT_EQ(formulas::rounded_to_half(std::nextafter(middle, INFINITY)), next);
  }
  EXPECT_FALSE(formulas::is_nan(INFINITY));
}

TEST(Activations, ASoftmaxTakesLargeScores) {
  std::vector<float> line{1000, 1001, -1000};
  formulas::apply_softmax(line, false);
  EXPECT_NEAR(line[0], 1 / (1 + std::exp(1.0)), 1e-7);
  EXPECT_NEAR(line[1], 1 / (1 + std::exp(-1.0)), 1e-7);
  EXPECT_NEAR(line[2], 0, 1e-30);

  std::array<float, 2> two_lines{5, NAN};
  formulas::apply_softmax({two_lines.data(), 1}, false);
  EXPECT_EQ(two_lines[0], 1);
}

}  // namespace
}  // namespace driftlock::test

// Floating-point arithmetic. Half-precision numbers are worked on as doubles, and rounded once.

#include "src/checker/ptx/instructions/floats.hpp"

#include <cfenv>
#include <cmath>

namespace driftlock::ptx {
namespace {

using Sources = std::array<Value, 3>;

/// Reads the sources, lets `work` combine them as floats or doubles, and writes the result. It
/// takes care of the type, of pairs and of `.ftz`.
template <class Work>
void compute_floats(Decoder& d, unsigned count, Work work) {
  const Type type = d.take_type();
  d.require_type(type.is_float());
  const Format format = format_of(type);
  const Format working = type.bits == 16 ? Format::kDouble : format;
  const bool flushes = d.take("ftz");
  Sources given;
  for (unsigned i = 0; i < count; ++i) given[i] = d.read(1 + i, type);
  std::array<Value, 2> results;
  for (unsigned half = 0; half < (type.is_pair ? 2 : 1); ++half) {
    Sources sources;
    for (unsigned i = 0; i < count; ++i) {
      sources[i] = half_of(d, given[i], half);
      if (flushes) sources[i] = flushed(d, sources[i], format);
      sources[i] = converted(d, sources[i], format, working);
    }
    results[half] = converted(d, work(sources), working, format);
    if (flushes) results[half] = flushed(d, results[half], format);
  }
  d.write(0, type, type.is_pair ? pair_of(d, results[0], results[1]) : results[0]);
}

void set_rounding(Context& /*context*/, const Op& op) {
  constexpr std::array kModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(kModes[op.mode]);
}

/// For the operations that IEEE 754 defines, which the processor rounds as it is told to.
template <class Work>
void compute_rounded(Decoder& d, unsigned count, bool needs_rounding, Work work) {
  const std::optional<Rounding> given = take_rounding(d);
  if (needs_rounding && !given) d.lack("it without a rounding mode");
  const Rounding rounding = given.value_or(Rounding::kNearest);
  d.require_type(d.peek_type().bits > 16 || rounding == Rounding::kNearest);
  const bool saturates = d.take("sat");
  const bool rectifies = d.peek_type().bits == 16 && d.take("relu");
  compute_floats(d, count, [&](const Sources& s) {
    if (rounding != Rounding::kNearest)
      d.emit(plain<chained<set_rounding>>(), {}, 0).mode = static_cast<U32>(rounding);
    d.is_pure = rounding == Rounding::kNearest;
    Value result = as_float(s[0], [&](auto zero) { return work(zero, s); });
    d.is_pure = true;
    if (rounding != Rounding::kNearest) d.emit(plain<chained<set_rounding>>(), {}, 0);
    if (rectifies) result = d.apply([](double a) { return a <= 0 ? 0.0 : a; }, result);
    return saturates ? saturated(d, result) : result;
  });
}

/// The true result rounded toward zero, unless it is exact or nearly so. That is within the error
/// that PTX allows, and differs from the correctly rounded result about half of the time. So a
/// kernel that counts on an approximate instruction for exact bits fails here, as on a GPU.
U64 approximation_of(double exact, Format format) {
  const U64 nearest = round_double(exact, format, Rounding::kNearest);
  const double rounded = to_double(nearest, format);
  constexpr double kNearlyExact = 0x1p-40;
  const bool is_above = std::abs(rounded) > std::abs(exact) * (1 + kNearlyExact);
  return is_above && std::isfinite(rounded) ? nearest - 1 : nearest;
}

/// Doubles have no wider type that all processors share. So the last bit is dropped from them.
U64 approximate_double(double value) {
  return std::bit_cast<U64>(canonical(value)) & (std::isnormal(value) ? ~U64{1} : ~U64{0});
}

template <double (*kFunction)(double, double)>
void compute_approximately(Decoder& d, unsigned count) {
  const Type type = d.peek_type();
  // With `.ftz`, only the upper halves of doubles are read and made.
  const bool is_coarse = type == kF64 && d.has("ftz");
  const auto cut = [&](Value value) {
    return is_coarse ? d.apply([](U64 a) { return a >> 32 << 32; }, value) : value;
  };
  compute_floats(d, count, [&](const Sources& s) {
    // The result is a value of the instruction's format, held as the sources are.
    const auto scalar = [](U64 a, U64 b, U64 /*c*/, U32 mode) -> U64 {
      const auto format = static_cast<Format>(mode);
      const Format held = format == Format::kSingle ? format : Format::kDouble;
      const double exact = kFunction(to_double(a, held), to_double(b, held));
      if (format == Format::kDouble) return approximate_double(exact);
      return round_double(to_double(approximation_of(exact, format), format), held,
                          Rounding::kNearest);
    };
    return cut(d.apply_scalar(scalar, static_cast<U32>(format_of(type)), s[0].is_wide,
                              {cut(s[0]), s[count - 1]}));
  });
}

template <double (*kFunction)(double, double)>
void approximate(Decoder& d) {
  d.require_one_of({"approx"});
  compute_approximately<kFunction>(d, 1);
}

double quotient(double a, double b) { return a / b; }
/// `div.approx` multiplies by the reciprocal, which is zero for the largest divisors.
double quick_quotient(double a, double b) { return std::abs(b) > 0x1p126 ? a * (0 / b) : a / b; }
double reciprocal(double a, double /*same*/) { return 1 / a; }
double root(double a, double /*same*/) { return std::sqrt(a); }
double reciprocal_root(double a, double /*same*/) { return 1 / std::sqrt(a); }
double sine(double a, double /*same*/) { return std::sin(a); }
double cosine(double a, double /*same*/) { return std::cos(a); }
double power_of_two(double a, double /*same*/) { return std::exp2(a); }
double binary_logarithm(double a, double /*same*/) { return std::log2(a); }
double hyperbolic_tangent(double a, double /*same*/) { return std::tanh(a); }

void add(Decoder& d) {
  compute_rounded(d, 2, false, [&]<class T>(T, const Sources& s) {
    return d.apply([](T a, T b) { return canonical(a + b); }, s[0], s[1]);
  });
}

void subtract(Decoder& d) {
  compute_rounded(d, 2, false, [&]<class T>(T, const Sources& s) {
    return d.apply([](T a, T b) { return canonical(a - b); }, s[0], s[1]);
  });
}

void multiply_floats(Decoder& d) {
  compute_rounded(d, 2, false, [&]<class T>(T, const Sources& s) {
    return d.apply([](T a, T b) { return canonical(a * b); }, s[0], s[1]);
  });
}

/// For half-precision sources, whose product a double holds exactly. An inexact sum gets an odd
/// last bit, so that rounding it again gives what rounding once would.
double multiply_add_to_odd(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double taken = sum - product;
  const double error = (product - (sum - taken)) + (c - taken);
  const U64 bits = std::bit_cast<U64>(sum);
  if (!std::isfinite(sum) || error == 0 || (bits & 1) != 0) return sum;
  return std::bit_cast<double>((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

/// Rounds the product first, and notes where that changes the result.
template <class T>
Value multiply_then_add(Decoder& d, const Sources& s) {
  const Value product = d.apply([](T a, T b) { return a * b; }, s[0], s[1]);
  const Value sum = d.apply([](T a, T b) { return canonical(a + b); }, product, s[2]);
  d.complain_where(
      d.apply([](T a, T b, T c,
                 T apart) { return to_lane(canonical(std::fma(a, b, c))) != to_lane(apart); },
              s[0], s[1], s[2], sum),
      {HazardKind::kFusedArithmetic, Severity::kClue,
       "nvcc fuses a multiplication with an addition, and the program succeeds without that; "
       "__fmul_rn and -fmad=false keep them apart"});
  return sum;
}

void multiply_add(Decoder& d) {
  const bool is_half = d.peek_type().bits == 16;
  compute_rounded(d, 3, true, [&]<class T>(T, const Sources& s) {
    if (!is_half && d.unfuses()) return multiply_then_add<T>(d, s);
    if (!is_half)
      return d.apply([](T a, T b, T c) { return canonical(std::fma(a, b, c)); }, s[0], s[1], s[2]);
    return d.apply([](double a, double b, double c) { return multiply_add_to_odd(a, b, c); }, s[0],
                   s[1], s[2]);
  });
}

void divide(Decoder& d) {
  if (d.take("approx")) return compute_approximately<quick_quotient>(d, 2);
  if (d.take("full")) return compute_approximately<quotient>(d, 2);
  compute_rounded(d, 2, true, [&]<class T>(T, const Sources& s) {
    return d.apply([](T a, T b) { return canonical(a / b); }, s[0], s[1]);
  });
}

void invert(Decoder& d) {
  if (d.take("approx")) return compute_approximately<reciprocal>(d, 1);
  compute_rounded(d, 1, true, [&]<class T>(T, const Sources& s) {
    return d.apply([](T a) { return canonical(1 / a); }, s[0]);
  });
}

void take_root(Decoder& d) {
  if (d.take("approx")) return compute_approximately<root>(d, 1);
  compute_rounded(d, 1, true, [&]<class T>(T, const Sources& s) {
    return d.apply([](T a) { return canonical(std::sqrt(a)); }, s[0]);
  });
}

template <bool kNegates>
void change_float_sign(Decoder& d) {
  compute_floats(d, 1, [&](const Sources& s) {
    return as_float(s[0], [&]<class T>(T) {
      return d.apply([](T a) { return kNegates ? -a : std::abs(a); }, s[0]);
    });
  });
}

/// A NaN loses to a number, unless `.NaN` is given. -0 is less than +0.
template <bool kIsMaximum>
void choose_float(Decoder& d) {
  const bool keeps_nan = d.take("NaN");
  compute_floats(d, 2, [&](const Sources& s) {
    return as_float(s[0], [&]<class T>(T) {
      const Value chosen = d.apply(
          [](T a, T b) {
            const Stored<T> x = to_lane(a);
            const Stored<T> y = to_lane(b);
            const T of_equals = from_lane<T>(kIsMaximum ? x & y : x | y);
            const bool takes_b = (kIsMaximum ? b > a : b < a) | std::isnan(a);
            return canonical(a == b ? of_equals : takes_b ? b : a);
          },
          s[0], s[1]);
      if (!keeps_nan) return chosen;
      return d.apply([](T a, T b, T c) { return std::isunordered(a, b) ? canonical(T(NAN)) : c; },
                     s[0], s[1], chosen);
    });
  });
}

void copy_sign(Decoder& d) {
  d.require_type(d.peek_type().bits > 16);
  compute_floats(d, 2, [&](const Sources& s) {
    return as_float(s[0], [&]<class T>(T) {
      return d.apply([](T sign, T size) { return std::copysign(size, sign); }, s[0], s[1]);
    });
  });
}

void test_class(Decoder& d) {
  const unsigned wanted =
      d.require_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Type type = d.take_type();
  d.require_type(type == kF32 || type == kF64);
  const auto test = [](U64 a, U64 /*b*/, U64 /*c*/, U32 mode) -> U64 {
    const int kind = mode % 2 != 0 ? std::fpclassify(std::bit_cast<double>(a))
                                   : std::fpclassify(std::bit_cast<float>(static_cast<U32>(a)));
    // PTX counts the zeros as normal.
    const std::array holds{
        kind != FP_INFINITE && kind != FP_NAN, kind == FP_INFINITE, kind != FP_NAN, kind == FP_NAN,
        kind == FP_NORMAL || kind == FP_ZERO,  kind == FP_SUBNORMAL};
    return to_lane(holds[mode / 2]);
  };
  d.write(0, kPredicate,
          d.apply_scalar(test, 2 * wanted + (type == kF64 ? 1 : 0), false, {d.read(1, type)}));
}

}  // namespace

Instructions float_instructions() {
  return {{"add", add},
          {"sub", subtract},
          {"mul", multiply_floats},
          {"fma", multiply_add},
          {"mad", multiply_add},
          {"div", divide},
          {"rcp", invert},
          {"sqrt", take_root},
          {"abs", change_float_sign<false>},
          {"neg", change_float_sign<true>},
          {"min", choose_float<false>},
          {"max", choose_float<true>},
          {"copysign", copy_sign},
          {"testp", test_class},
          {"rsqrt", approximate<reciprocal_root>},
          {"sin", approximate<sine>},
          {"cos", approximate<cosine>},
          {"ex2", approximate<power_of_two>},
          {"lg2", approximate<binary_logarithm>},
          {"tanh", approximate<hyperbolic_tangent>}};
}

}  // namespace driftlock::ptx

// Floating-point arithmetic of every width.

#include "src/checker/tests/instructions/family.hpp"

namespace driftlock::instructions {
namespace {

// The formatter cannot tell where one of these macros ends.
// clang-format off

#define SUMS(modes, T) \
  BINARY("add" modes, T) BINARY("sub" modes, T) BINARY("mul" modes, T) TERNARY("fma" modes, T)
#define QUOTIENTS(modes, T) BINARY("div" modes, T) UNARY("rcp" modes, T) UNARY("sqrt" modes, T)
#define ROUNDED(mode) \
  SUMS(mode, f32) SUMS(mode ".ftz", f32) SUMS(mode ".sat", f32) SUMS(mode ".ftz.sat", f32) \
  SUMS(mode, f64) \
  QUOTIENTS(mode, f32) QUOTIENTS(mode ".ftz", f32) QUOTIENTS(mode, f64) \
  TERNARY("mad" mode, f32) TERNARY("mad" mode, f64)
#define UNROUNDED(T) BINARY("add", T) BINARY("sub", T) BINARY("mul", T)

FAMILY(Rounded, 0, 1) {
  ROUNDED(".rn") ROUNDED(".rz") ROUNDED(".rm") ROUNDED(".rp")
  UNROUNDED(f32) UNROUNDED(f64) UNROUNDED(f16) UNROUNDED(f16x2)
}

#define SIGNS(modes, T) UNARY("abs" modes, T) UNARY("neg" modes, T)
#define EXTREMES(modes, T) BINARY("min" modes, T) BINARY("max" modes, T)
#define TEST(what, T) \
  FORM1("testp." what "." #T, ".reg .pred p; testp." what "." #T " p, %1;" RESULT_FROM(p), flag, T)
#define TESTS(T) \
  TEST("finite", T) TEST("infinite", T) TEST("number", T) TEST("notanumber", T) \
  TEST("normal", T) TEST("subnormal", T)

FAMILY(Signs, 0, 1) {
  SIGNS("", f32) SIGNS(".ftz", f32) SIGNS("", f64)
  EXTREMES("", f32) EXTREMES(".ftz", f32) EXTREMES("", f64)
  OP2("copysign.f32", b32, f32, f32) OP2("copysign.f64", b64, f64, f64)
  TESTS(f32) TESTS(f64)
}

#define APPROXIMATE(ftz) \
  QUOTIENTS(".approx" ftz, f32) BINARY("div.full" ftz, f32) UNARY("rsqrt.approx" ftz, f32) \
  UNARY("sin.approx" ftz, f32) UNARY("cos.approx" ftz, f32) UNARY("ex2.approx" ftz, f32) \
  UNARY("lg2.approx" ftz, f32)

FAMILY(Approximations, 75, 1) {
  APPROXIMATE("") APPROXIMATE(".ftz") UNARY("tanh.approx", f32)
  UNARY("rcp.approx.ftz", f64) UNARY("rsqrt.approx.ftz", f64)
}

#define HALVES(T) \
  SUMS(".rn", T) SUMS(".rn.ftz", T) SUMS(".rn.sat", T) SUMS(".rn.ftz.sat", T) SIGNS("", T) \
  SIGNS(".ftz", T)

FAMILY(Halves, 0, 1) { HALVES(f16) HALVES(f16x2) }

#define FROM_80(T) EXTREMES("", T) EXTREMES(".NaN", T) TERNARY("fma.rn.relu", T)

FAMILY(FloatsFrom80, 80, 1) {
  EXTREMES(".NaN", f32) EXTREMES(".ftz", f16) EXTREMES(".ftz", f16x2)
  FROM_80(f16) FROM_80(f16x2) FROM_80(bf16) FROM_80(bf16x2)
  TERNARY("fma.rn", bf16) TERNARY("fma.rn", bf16x2) SIGNS("", bf16) SIGNS("", bf16x2)
}

#define FROM_90(T) BINARY("add.rn", T) BINARY("sub.rn", T) BINARY("mul.rn", T)

FAMILY(FloatsFrom90, 90, 1) { FROM_90(bf16) FROM_90(bf16x2) }

// clang-format on

}  // namespace
}  // namespace driftlock::instructions

// Comparisons and selections. A form with two predicates gives the first in bit 0 and the second in
// bit 1.

#include "src/checker/tests/instructions/family.hpp"

namespace driftlock::instructions {
namespace {

// The formatter cannot tell where one of these macros ends.
// clang-format off

#define RESULT_FROM_BOTH ".reg .b32 t; selp.b32 t, 2, 0, q; selp.b32 %0, 1, 0, p; or.b32 %0, %0, t;"
#define SETP(test, T) \
  FORM2("setp." test "." #T, ".reg .pred p; setp." test "." #T " p, %1, %2;" RESULT_FROM(p), \
        flag, T, T)
#define SETP_PAIR(test, T) \
  FORM2("setp." test "." #T, ".reg .pred p, q; setp." test "." #T " p|q, %1, %2; " \
        RESULT_FROM_BOTH, b32, T, T)
#define SETP_WITH(test, T, third) \
  FORM3("setp." test "." #T " " third, \
        PREDICATE_FROM(c, "%3") ".reg .pred p, q; setp." test "." #T " p|q, %1, %2, " third \
        "; " RESULT_FROM_BOTH, b32, T, T, flag)

#define EQUALITY(X, ftz, T) X("eq" ftz, T) X("ne" ftz, T)
#define ORDER(X, ftz, T) \
  EQUALITY(X, ftz, T) X("lt" ftz, T) X("le" ftz, T) X("gt" ftz, T) X("ge" ftz, T)
#define UNSIGNED(T) ORDER(SETP, "", T) SETP("lo", T) SETP("ls", T) SETP("hi", T) SETP("hs", T)
#define FLOATING(X, ftz, T) \
  ORDER(X, ftz, T) X("equ" ftz, T) X("neu" ftz, T) X("ltu" ftz, T) X("leu" ftz, T) \
  X("gtu" ftz, T) X("geu" ftz, T) \
  X("num" ftz, T) X("nan" ftz, T)
#define COMBINED(T) \
  SETP_WITH("lt.and", T, "c") SETP_WITH("lt.or", T, "c") SETP_WITH("lt.xor", T, "c") \
  SETP_WITH("lt.and", T, "!c")

FAMILY(Predicates, 0, 1) {
  EQUALITY(SETP, "", b16) EQUALITY(SETP, "", b32) EQUALITY(SETP, "", b64)
  ORDER(SETP, "", s16) ORDER(SETP, "", s32) ORDER(SETP, "", s64)
  UNSIGNED(u16) UNSIGNED(u32) UNSIGNED(u64)
  FLOATING(SETP, "", f32) FLOATING(SETP, ".ftz", f32) FLOATING(SETP, "", f64)
  FLOATING(SETP, "", f16) ORDER(SETP, ".ftz", f16) FLOATING(SETP_PAIR, "", f16x2)
  COMBINED(s32) COMBINED(f32)
}

FAMILY(PredicatesFrom90, 90, 1) { FLOATING(SETP, "", bf16) FLOATING(SETP_PAIR, "", bf16x2) }

#define SET(test, T) \
  OP2("set." test ".u32." #T, b32, T, T) OP2("set." test ".s32." #T, b32, T, T) \
  OP2("set." test ".f32." #T, b32, T, T)
#define SET_WITH(op) FORM3(op, PREDICATE_FROM(c, "%3") op " %0, %1, %2, c;", b32, s32, s32, flag)
// A selection copies bits, so its result has the type B even where it is a NaN.
#define SELECT(T, B) \
  FORM3("selp." #T, PREDICATE_FROM(c, "%3") "selp." #T " %0, %1, %2, c;", B, T, T, flag) \
  OP3("slct." #T ".s32", B, T, T, s32) OP3("slct." #T ".f32", B, T, T, f32) \
  OP3("slct.ftz." #T ".f32", B, T, T, f32)

FAMILY(Selections, 0, 1) {
  SET("eq", b32) SET("lt", s16) SET("lt", s32) SET("ge", s64) SET("lo", u32) SET("hs", u64)
  SET("lt", f32) SET("ltu", f32) SET("eq.ftz", f32) SET("ne", f64) SET("nan", f64)
  SET_WITH("set.lt.and.u32.s32") SET_WITH("set.lt.or.f32.s32") SET_WITH("set.lt.xor.s32.s32")
  OP2("set.lt.f16.f16", b16, f16, f16) OP2("set.lt.f16x2.f16x2", b32, f16x2, f16x2)
  OP2("set.lt.u32.f16x2", b32, f16x2, f16x2)
  SELECT(b16, b16) SELECT(s32, b32) SELECT(u64, b64) SELECT(f32, b32) SELECT(f64, b64)
}

// clang-format on

}  // namespace
}  // namespace driftlock::instructions

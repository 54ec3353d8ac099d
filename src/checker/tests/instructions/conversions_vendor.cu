// Conversions. A value of 8 bits lies in a register of 16.

#include "src/checker/tests/instructions/family.hpp"

namespace driftlock::instructions {
namespace {

// The formatter cannot tell where one of these macros ends.
// clang-format off

#define CVT(modes, R, A) OP1("cvt" modes "." #R "." #A, R, A)
#define TO_WIDE_INTEGERS(modes, A) \
  CVT(modes, u16, A) CVT(modes, u32, A) CVT(modes, u64, A) CVT(modes, s16, A) \
  CVT(modes, s32, A) CVT(modes, s64, A)
#define TO_INTEGERS(modes, A) CVT(modes, u8, A) CVT(modes, s8, A) TO_WIDE_INTEGERS(modes, A)
#define FROM_WIDE_INTEGERS(modes, R) \
  CVT(modes, R, u16) CVT(modes, R, u32) CVT(modes, R, u64) CVT(modes, R, s16) \
  CVT(modes, R, s32) CVT(modes, R, s64)
#define FROM_INTEGERS(modes, R) CVT(modes, R, u8) CVT(modes, R, s8) FROM_WIDE_INTEGERS(modes, R)

FAMILY(BetweenIntegers, 0, 1) {
  TO_INTEGERS("", u8) TO_INTEGERS("", u16) TO_INTEGERS("", u32) TO_INTEGERS("", u64)
  TO_INTEGERS("", s8) TO_INTEGERS("", s16) TO_INTEGERS("", s32) TO_INTEGERS("", s64)
  // Saturation is legal only where a value can lie outside the result's range.
  CVT(".sat", s8, u8)
  CVT(".sat", u8, u16) CVT(".sat", s8, u16) CVT(".sat", s16, u16)
  CVT(".sat", u8, u32) CVT(".sat", u16, u32) CVT(".sat", s8, u32) CVT(".sat", s16, u32)
  CVT(".sat", s32, u32)
  CVT(".sat", u8, u64) CVT(".sat", u16, u64) CVT(".sat", u32, u64) CVT(".sat", s8, u64)
  CVT(".sat", s16, u64) CVT(".sat", s32, u64) CVT(".sat", s64, u64)
  CVT(".sat", u8, s8) CVT(".sat", u16, s8) CVT(".sat", u32, s8) CVT(".sat", u64, s8)
  CVT(".sat", u8, s16) CVT(".sat", u16, s16) CVT(".sat", u32, s16) CVT(".sat", u64, s16)
  CVT(".sat", s8, s16)
  CVT(".sat", u8, s32) CVT(".sat", u16, s32) CVT(".sat", u32, s32) CVT(".sat", u64, s32)
  CVT(".sat", s8, s32) CVT(".sat", s16, s32)
  CVT(".sat", u8, s64) CVT(".sat", u16, s64) CVT(".sat", u32, s64) CVT(".sat", u64, s64)
  CVT(".sat", s8, s64) CVT(".sat", s16, s64) CVT(".sat", s32, s64)
  // A register may be wider than its type.
  FORM1("cvt.s8.s32 wide", "cvt.s8.s32 %0, %1;", b32, s32)
  FORM1("cvt.u8.s32 wide", "cvt.u8.s32 %0, %1;", b32, s32)
  FORM1("cvt.s32.s8 wide", "cvt.s32.s8 %0, %1;", s32, b32)
}

#define TO_WHOLE(mode) \
  TO_INTEGERS(mode, f16) TO_INTEGERS(mode, f32) TO_INTEGERS(mode ".ftz", f32) \
  TO_INTEGERS(mode, f64) \
  CVT(mode ".sat", s32, f32) CVT(mode ".sat", u8, f32) CVT(mode ".sat", u64, f64) \
  CVT(mode, f16, f16) CVT(mode, f32, f32) CVT(mode ".ftz", f32, f32) CVT(mode ".sat", f32, f32) \
  CVT(mode, f64, f64)

FAMILY(ToWholeNumbers, 0, 1) { TO_WHOLE(".rni") TO_WHOLE(".rzi") TO_WHOLE(".rmi") TO_WHOLE(".rpi") }

#define TO_FLOATS(mode) \
  FROM_INTEGERS(mode, f16) FROM_INTEGERS(mode, f32) FROM_INTEGERS(mode, f64) \
  CVT(mode ".sat", f32, s32) \
  CVT(mode, f16, f32) CVT(mode ".ftz", f16, f32) CVT(mode ".sat", f16, f32) CVT(mode, f16, f64) \
  CVT(mode, f32, f64) CVT(mode ".ftz", f32, f64) CVT(mode ".sat", f32, f64)

FAMILY(ToFloats, 0, 1) {
  TO_FLOATS(".rn") TO_FLOATS(".rz") TO_FLOATS(".rm") TO_FLOATS(".rp")
  CVT("", f32, f16) CVT("", f64, f16) CVT("", f64, f32) CVT(".ftz", f64, f32) CVT(".ftz", f32, f32)
  CVT(".sat", f32, f16) CVT(".sat", f32, f32) CVT(".sat", f64, f32) CVT(".sat", f64, f64)
}

#define CONVERSIONS_FROM_80(mode) \
  CVT(mode, bf16, f32) CVT(mode ".relu", bf16, f32) CVT(mode ".relu", f16, f32) \
  OP2("cvt" mode ".f16x2.f32", f16x2, f32, f32) OP2("cvt" mode ".bf16x2.f32", bf16x2, f32, f32)

FAMILY(ConversionsFrom80, 80, 1) { CONVERSIONS_FROM_80(".rn") CONVERSIONS_FROM_80(".rz") }

#define CONVERSIONS_FROM_90(mode) \
  FROM_WIDE_INTEGERS(mode, bf16) CVT(mode, bf16, f64) TO_WIDE_INTEGERS(mode "i", bf16) \
  CVT(mode "i", bf16, bf16)

FAMILY(ConversionsFrom90, 90, 1) {
  CONVERSIONS_FROM_90(".rn") CONVERSIONS_FROM_90(".rz") CONVERSIONS_FROM_90(".rm") CONVERSIONS_FROM_90(".rp")
  CVT(".rm", bf16, f32) CVT(".rp", bf16, f32) CVT("", f32, bf16) CVT("", f64, bf16)
  CVT(".rn", bf16, f16) CVT(".rn", f16, bf16)
}

// clang-format on

}  // namespace
}  // namespace driftlock::instructions

#include "src/checker/tests/instructions/known.hpp"

namespace driftlock::instructions {

std::string_view known_floats() {
  return R"(
# 33800000 is half an ulp of 1, so these are ties.
add.rn.f32: 3f800000 33800000 = 3f800000; 3f800001 33800000 = 3f800002
add.rz.f32: 3f800001 33800000 = 3f800001; bf800001 b3800000 = bf800001
add.rm.f32: 3f800001 33800000 = 3f800001; bf800000 b3800000 = bf800001
add.rp.f32: 3f800000 1 = 3f800001; bf800001 b3800000 = bf800001
add.rn.f64: 3ff0000000000001 3ca0000000000000 = 3ff0000000000002
add.rp.f64: 3ff0000000000000 1 = 3ff0000000000001
sub.rz.f64: 3ff0000000000000 1 = 3fefffffffffffff
# An exact zero is negative only when rounding down.
sub.rn.f32: 3f800000 3f800000 = 0; 80000000 0 = 80000000; 7f800000 7f800000 = 7fffffff
sub.rm.f32: 3f800000 3f800000 = 80000000
fma.rm.f64: 3ff0000000000000 3ff0000000000000 bff0000000000000 = 8000000000000000
# Overflow and underflow follow the mode.
mul.rn.f32: 7f7fffff 40000000 = 7f800000; 1 3f000000 = 0; 3 3f000000 = 2; 0 7f800000 = 7fffffff
mul.rz.f32: 7f7fffff 40000000 = 7f7fffff
mul.rm.f32: 7f7fffff 40000000 = 7f7fffff; ff7fffff 40000000 = ff800000; 80000001 1 = 80000001
mul.rp.f32: ff7fffff 40000000 = ff7fffff; 1 1 = 1
mul.rz.f64: 7fefffffffffffff 4000000000000000 = 7fefffffffffffff
# Flushing keeps the sign, and applies to operands and to results.
add.rn.ftz.f32: 7fffff 7fffff = 0; 80000001 80000001 = 80000000
mul.rn.ftz.f32: 80800000 3f000000 = 80000000; 400000 7e800000 = 0
add.rp.ftz.f32: 3f800000 1 = 3f800000
add.rn.sat.f32: 3f800000 3f800000 = 3f800000; bf800000 0 = 0; 7fc00000 0 = 0; 3e800000 0 = 3e800000
fma.rn.sat.f32: 0 7f800000 3f000000 = 0
# The product is not rounded.
fma.rn.f32: 3f800001 3f800001 bf800002 = 28800000; 7f7fffff 40000000 ff7fffff = 7f7fffff
fma.rp.f32: 3f800001 3f800001 0 = 3f800003
fma.rz.f32: 3f800000 3f800000 80000001 = 3f7fffff
mad.rn.f32: 3f800001 3f800001 bf800002 = 28800000
fma.rn.f64: 3ff0000000000001 3ff0000000000001 bff0000000000002 = 3970000000000000
# A third, and the root of two
div.rn.f32: 3f800000 40400000 = 3eaaaaab; bf800000 0 = ff800000; 0 0 = 7fffffff
div.rz.f32: 3f800000 40400000 = 3eaaaaaa
div.rm.f32: bf800000 40400000 = beaaaaab
div.rp.f32: bf800000 40400000 = beaaaaaa
div.rn.ftz.f32: 3f800000 400000 = 7f800000
div.rn.f64: 3ff0000000000000 4008000000000000 = 3fd5555555555555
div.rp.f64: 3ff0000000000000 4008000000000000 = 3fd5555555555556
rcp.rn.f32: 7f000000 = 400000; 80000000 = ff800000
rcp.rn.ftz.f32: 7f000000 = 0
rcp.rm.f32: 40400000 = 3eaaaaaa
rcp.rp.f64: 4008000000000000 = 3fd5555555555556
sqrt.rn.f32: 40000000 = 3fb504f3; 80000000 = 80000000; bf800000 = 7fffffff
sqrt.rp.f32: 40000000 = 3fb504f4; 40800000 = 40000000
sqrt.rn.ftz.f32: 80000001 = 80000000
sqrt.rn.f64: 4000000000000000 = 3ff6a09e667f3bcd
sqrt.rz.f64: 4000000000000000 = 3ff6a09e667f3bcc
# Signs and extremes. Minus zero is the smaller zero, and a number beats a NaN.
abs.f32: 80000001 = 1
abs.ftz.f32: 80000001 = 0
abs.f64: 8000000000000000 = 0
neg.f32: 0 = 80000000
neg.ftz.f32: 1 = 80000000
min.f32: 0 80000000 = 80000000; 80000000 0 = 80000000; 7fc00000 3f800000 = 3f800000
max.f32: 0 80000000 = 0; 80000000 0 = 0; bf800000 7fc00000 = bf800000
max.ftz.f32: 1 80000000 = 0
min.f64: 7ff8000000000000 1 = 1; 0 8000000000000000 = 8000000000000000
min.NaN.f32: 7fc00000 3f800000 = 7fffffff
copysign.f32: 80000000 3f800000 = bf800000; 40000000 bf800000 = 3f800000
copysign.f64: 8000000000000000 1 = 8000000000000001
testp.finite.f32: 7f7fffff = 1; 7fc00000 = 0
testp.infinite.f64: fff0000000000000 = 1; 7ff0000000000001 = 0
testp.number.f32: 7f800000 = 1
testp.notanumber.f32: 7f800001 = 1
testp.normal.f32: 0 = 1; 1 = 0; 800000 = 1; 7f800000 = 0
testp.subnormal.f64: 1 = 1; 0 = 0
# Halves. 1000 is half an ulp of 1 in f16, and 3b80 in bf16.
add.rn.f16: 3c00 1000 = 3c00; 3c01 1000 = 3c02; 7bff 7bff = 7c00; 1 1 = 2
add.rn.ftz.f16: 1 1 = 0
add.rn.sat.f16: 3c00 3c00 = 3c00; 7e00 0 = 0
mul.rn.f16: 3 3800 = 2
fma.rn.f16: 3c01 3c01 bc02 = 10
# The product is a tie, which an addend far too small for f32 to hold must still break.
fma.rn.f16: 4e00 3c03 1 = 4e05
add.rn.f16x2: 3c004000 3c00c000 = 40000000
mul.rn.f16x2: 40003c00 4200bc00 = 4600bc00
fma.rn.f16x2: 40003c00 40003c00 3c000000 = 45003c00
fma.rn.relu.f16: bc00 3c00 0 = 0
neg.f16x2: 3c008000 = bc000000
min.f16: 7e00 3c00 = 3c00; 0 8000 = 8000
max.f16x2: 3c00c000 4000bc00 = 4000bc00
add.rn.bf16: 3f80 3b80 = 3f80; 3f81 3b80 = 3f82
mul.rn.bf16: 3 3f00 = 2
fma.rn.bf16: 3f81 3f81 bf82 = 3880
max.bf16: 7fc0 bf80 = bf80
# Only the unordered comparisons are true of a NaN.
setp.eq.f32: 0 80000000 = 1; 1 0 = 0
setp.eq.ftz.f32: 1 80000001 = 1
setp.ne.f32: 7fc00000 0 = 0
setp.neu.f32: 7fc00000 0 = 1
setp.ge.f64: 7ff8000000000000 0 = 0
setp.geu.f64: 7ff8000000000000 0 = 1
setp.num.f32: 0 7f800000 = 1; 0 7fc00000 = 0
setp.nan.f32: 0 7fc00000 = 1
setp.lt.and.f32 c: 7fc00000 0 1 = 2
setp.lt.f16: bc00 1 = 1; 7e00 0 = 0
setp.lt.f16x2: 3c000000 3c00 = 1; 3c00 3c000000 = 2
setp.gtu.bf16: 7fc0 0 = 1
set.ltu.f32.f32: 7fc00000 0 = 3f800000
set.lt.f16.f16: 0 3c00 = 3c00
set.lt.f16x2.f16x2: 3c000000 3c00 = 3c00
set.lt.u32.f16x2: 3c00 3c000000 = ffff0000
selp.f32: 7f800001 0 1 = 7f800001
slct.s32.f32: 1 2 80000000 = 1; 1 2 80000001 = 2; 1 2 7fc00000 = 2
slct.ftz.s32.f32: 1 2 80000001 = 1
# To integers: 2.5 is 40200000, 3.5 is 40600000. The result is clamped to its range.
cvt.rni.s32.f32: 40200000 = 2; 40600000 = 4; c0200000 = fffffffe; 3effffff = 0
cvt.rzi.s32.f32: c0600000 = fffffffd; 4f000000 = 7fffffff; ff800000 = 80000000
cvt.rmi.s32.f32: 80000001 = ffffffff
cvt.rmi.ftz.s32.f32: 80000001 = 0
cvt.rpi.s32.f32: 1 = 1; 40200000 = 3
cvt.rzi.u32.f32: bf800000 = 0; 4f800000 = ffffffff; 4f7fffff = ffffff00
cvt.rni.u8.f32: 437f8000 = ff
cvt.rzi.s8.f32: c3800000 = ff80
cvt.rzi.s16.f16: 7bff = 7fff
cvt.rzi.u64.f64: 43f0000000000000 = ffffffffffffffff; 43e0000000000000 = 8000000000000000
cvt.rzi.s64.f64: 43e0000000000000 = 7fffffffffffffff
cvt.rni.s32.bf16: 4020 = 2
# A NaN gives 0, but only the top bit if either type has 64 bits.
cvt.rzi.s32.f32: 7fc00000 = 0
cvt.rzi.u16.f16: 7e00 = 0
cvt.rzi.s64.f32: 7fc00000 = 8000000000000000
cvt.rzi.u64.f32: 7fc00000 = 8000000000000000
cvt.rzi.s32.f64: 7ff8000000000000 = 80000000
cvt.rzi.u32.f64: 7ff8000000000000 = 80000000
# To whole floats
cvt.rni.f32.f32: 40200000 = 40000000; bf000000 = 80000000
cvt.rmi.f32.f32: 80000001 = bf800000
cvt.rpi.f64.f64: bfe0000000000000 = 8000000000000000
cvt.rzi.f16.f16: 3e00 = 3c00
# From integers
cvt.rn.f32.s32: 1000001 = 4b800000; 1000003 = 4b800002; 80000000 = cf000000
cvt.rz.f32.u32: ffffffff = 4f7fffff
cvt.rm.f32.s32: feffffff = cb800001
cvt.rp.f32.s32: 1000001 = 4b800001
cvt.rn.f32.u64: 8000008000000001 = 5f000001; ffffffffffffffff = 5f800000
cvt.rz.f64.u64: ffffffffffffffff = 43efffffffffffff
cvt.rn.f64.s64: 20000000000001 = 4340000000000000
cvt.rn.f32.s8: 80 = c3000000
cvt.rn.f16.u32: ffef = 7bff; fff0 = 7c00
cvt.rz.f16.u32: ffffffff = 7bff
cvt.rn.bf16.s32: 101 = 4380; 103 = 4382
# Between floats, with one rounding only
cvt.rn.f32.f64: 3ff0000010000000 = 3f800000; 3ff0000010000001 = 3f800001; 36a0000000000000 = 1
cvt.rz.f32.f64: 7fefffffffffffff = 7f7fffff
cvt.rp.f32.f64: 1 = 1
cvt.rn.ftz.f32.f64: b6a0000000000000 = 80000000
cvt.rn.f16.f32: 3f801000 = 3c00; 3f803000 = 3c02; 33000000 = 0; 33000001 = 1; 477ff000 = 7c00
cvt.rm.f16.f32: 80000001 = 8001
cvt.rn.f16.f64: 3ff0020000000001 = 3c01
cvt.f32.f16: 1 = 33800000; fc00 = ff800000
cvt.f64.f32: 1 = 36a0000000000000
cvt.ftz.f64.f32: 80000001 = 8000000000000000
cvt.sat.f32.f32: 40000000 = 3f800000; bf800000 = 0; 7fc00000 = 0
cvt.rn.bf16.f32: 3f808000 = 3f80; 3f818000 = 3f82
cvt.rz.bf16.f32: 7f7fffff = 7f7f
cvt.rn.relu.f16.f32: bf800000 = 0
cvt.rn.f16x2.f32: 3f800000 40000000 = 3c004000
cvt.rn.bf16x2.f32: 3f800000 40000000 = 3f804000
cvt.f32.bf16: 8001 = 80010000
)";
}

}  // namespace driftlock::instructions

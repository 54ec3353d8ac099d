#include "src/checker/tests/instructions/known.hpp"

namespace driftlock::instructions {

std::string_view known_integers() {
  return R"(
# Sums wrap, unless they saturate.
add.u16: ffff 2 = 1
add.s32: 7fffffff 1 = 80000000
add.u64: ffffffff 1 = 100000000
sub.s16: 8000 1 = 7fff
sub.u64: 0 1 = ffffffffffffffff
add.sat.s32: 7fffffff 1 = 7fffffff; 80000000 ffffffff = 80000000; ffffffff 3 = 2
sub.sat.s32: 0 80000000 = 7fffffff; 80000000 1 = 80000000
# Products
mul.lo.u16: ffff ffff = 1
mul.hi.u16: ffff ffff = fffe
mul.hi.s16: ffff 1 = ffff; 8000 8000 = 4000
mul.hi.u32: ffffffff ffffffff = fffffffe
mul.hi.s32: ffffffff ffffffff = 0; 80000000 2 = ffffffff
mul.hi.u64: ffffffffffffffff ffffffffffffffff = fffffffffffffffe
mul.hi.s64: ffffffffffffffff 5 = ffffffffffffffff
mul.wide.s16: ffff 2 = fffffffe
mul.wide.u16: ffff 2 = 1fffe
mul.wide.s32: 80000000 80000000 = 4000000000000000; ffffffff 2 = fffffffffffffffe
mul.wide.u32: ffffffff ffffffff = fffffffe00000001
mad.lo.s32: ffffffff 3 5 = 2
mad.hi.u32: ffffffff ffffffff 3 = 1
mad.hi.sat.s32: 7fffffff 7fffffff 7fffffff = 7fffffff; 80000000 7fffffff 80000000 = 80000000
mad.wide.s32: ffffffff 2 100000000 = fffffffe
mul24.lo.u32: ffffff ffffff = fe000001
mul24.hi.u32: ffffff ffffff = fffffe00
mul24.lo.s32: ffffffff 2 = fffffffe
mul24.hi.s32: ff800000 ff800000 = 40000000; ffffffff 1 = ffffffff
mad24.lo.u32: 1000 1000 5 = 1000005
mad24.hi.u32: 1000 1000 5 = 105
mad24.hi.sat.s32: ff800000 ff800000 7fffffff = 7fffffff
# Quotients are cut towards zero.
div.s16: fff9 2 = fffd
div.u16: fff9 2 = 7ffc
div.s32: fffffff9 2 = fffffffd; 7 fffffffe = fffffffd
div.u64: ffffffffffffffff 100000000 = ffffffff
div.s64: 8000000000000000 2 = c000000000000000
rem.u32: ffffffff a = 5
rem.s32: fffffff9 2 = ffffffff; 7 fffffffe = 1
rem.u64: ffffffffffffffff 100000000 = ffffffff
abs.s16: ffff = 1
abs.s32: 80000000 = 80000000; fffffffb = 5
neg.s64: 1 = ffffffffffffffff
min.s16: 8000 1 = 8000
min.u16: 8000 1 = 1
max.s32: ffffffff 0 = 0
max.u64: 8000000000000000 1 = 8000000000000000
sad.u32: 1 ffffffff 1 = ffffffff
sad.s32: 1 ffffffff 1 = 3
sad.s16: 8000 7fff 0 = ffff
dp4a.u32.u32: ff020304 ff010101 10 = fe1a
dp4a.s32.s32: ff020304 ff010101 10 = 1a
dp4a.s32.u32: ff000000 ff000000 0 = ffffff01
dp4a.u32.s32: 2 80 0 = ffffff00
dp2a.lo.u32.u32: 20003 5040302 1 = d
dp2a.hi.u32.u32: 20003 5040302 1 = 17
dp2a.lo.s32.u32: ffff ff 0 = ffffff01
dp2a.hi.u32.s32: ffff ff0000 0 = ffff0001
# The last operand is the carry or the borrow beforehand.
add.cc.u32: ffffffff 1 1 = 0
add.cc.u32 flag: ffffffff 1 0 = 1; fffffffe 1 1 = 0
add.cc.s32 flag: 7fffffff 1 0 = 0; ffffffff ffffffff 0 = 1
addc.u32: 1 2 1 = 4
addc.u32 flag: ffffffff 1 0 = 0; 0 0 1 = 1
addc.cc.u32 flag: ffffffff 0 1 = 1; ffffffff ffffffff 1 = 1; ffffffff 0 0 = 0
addc.cc.u64 flag: ffffffffffffffff 0 1 = 1; ffffffff 0 1 = 0
sub.cc.u32 flag: 0 1 0 = 1; 1 1 1 = 0
subc.u32: 5 2 1 = 2; 5 2 0 = 3
subc.cc.u32 flag: 1 1 1 = 1; 0 ffffffff 1 = 1; 2 1 1 = 0
subc.cc.u64: 0 0 1 = ffffffffffffffff
mad.lo.cc.u32 flag: ffffffff 1 1 0 = 1; 10000 10000 1 0 = 0
mad.hi.cc.u32 flag: ffffffff ffffffff 2 0 = 1; ffffffff ffffffff 1 1 = 0
madc.lo.u32: 2 3 4 1 = b
madc.hi.u32: ffffffff ffffffff 0 1 = ffffffff
madc.hi.s32: ffffffff 1 0 1 = 0
madc.hi.cc.u64 flag: ffffffffffffffff ffffffffffffffff 1 1 = 1
# Logic
and.b16: f0f0 ff00 = f000
or.b32: f0f0 ff00 = fff0
xor.b64: ffffffff00000000 ffff0000ffff0000 = ffffffff0000
not.b16: 1 = fffe
cnot.b32: 0 = 1; 80000000 = 0
cnot.b64: 100000000 = 0
xor.pred: 1 1 = 0; 0 1 = 1
not.pred: 0 0 = 1
lop3.b32 0x1a: f0 cc aa = 1a
lop3.b32 0xca: ffff0000 12345678 9abcdef0 = 1234def0
lop3.b32 0x01: f0 cc aa = ffffff01
# A shift's count is clamped to the width, and does not wrap.
shl.b16: 1 f = 8000; 1 10 = 0; 1 10001 = 0
shl.b32: 1 1f = 80000000; 1 20 = 0; 1 100 = 0
shl.b64: 1 20 = 100000000; 1 40 = 0
shr.u32: 80000000 1f = 1; 80000000 21 = 0
shr.b32: 80000000 1 = 40000000
shr.s16: 8000 1 = c000; 8000 20 = ffff
shr.s32: 80000000 20 = ffffffff; 7fffffff ffffffff = 0
shr.s64: 8000000000000000 41 = ffffffffffffffff
shf.l.clamp.b32: 12345678 9abcdef0 8 = bcdef012; 12345678 9abcdef0 28 = 12345678
shf.l.wrap.b32: 12345678 9abcdef0 28 = bcdef012; 12345678 9abcdef0 20 = 9abcdef0
shf.r.clamp.b32: 12345678 9abcdef0 8 = f0123456; 12345678 9abcdef0 28 = 9abcdef0
shf.r.wrap.b32: 12345678 9abcdef0 28 = f0123456; 12345678 9abcdef0 20 = 12345678
# Bits and fields
popc.b32: ffffffff = 20
popc.b64: 8000000100000001 = 3
clz.b32: 0 = 20; 1 = 1f
clz.b64: 0 = 40; 100000000 = 1f
brev.b32: 3 = c0000000
brev.b64: 1 = 8000000000000000
bfind.u32: 0 = ffffffff; 80000000 = 1f
bfind.s32: ffffffff = ffffffff; fffffff0 = 3; 80000000 = 1e
bfind.s64: 100000000 = 20
bfind.shiftamt.u32: 1 = 1f; 0 = ffffffff
bfind.shiftamt.s64: fffffffffffffffe = 3f
bfe.u32: 12345678 8 8 = 56; 82345678 1c 8 = 8; ffffffff 20 4 = 0; 12345678 0 ff = 12345678
bfe.s32: f80 4 4 = fffffff8; 82345678 1c 8 = fffffff8; 80000000 28 1 = ffffffff; ffffffff 4 0 = 0
bfe.u64: 123456789abcdef0 1c 8 = 89
bfe.s64: 123456789abcdef0 1c 8 = ffffffffffffff89
bfi.b32: ab 12345678 8 8 = 1234ab78; ab 12345678 1c 8 = b2345678; ab 5 20 8 = 5; ab 5 0 0 = 5
bfi.b64: ff 0 1c 8 = ff0000000
bmsk.clamp.b32: 4 8 = ff0; 4 20 = fffffff0; 20 4 = 0; 1c 8 = f0000000; 4 0 = 0
bmsk.wrap.b32: 4 20 = 0; 24 21 = 10
prmt.b32: 33221100 77665544 6420 = 66442200; 33228100 77665544 ffff9819 = ff0081ff
prmt.b32.f4e: 33221100 77665544 5 = 44332211
prmt.b32.b4e: 33221100 77665544 1 = 66770011
prmt.b32.rc8: 33221100 77665544 2 = 22222222
prmt.b32.ecl: 33221100 77665544 1 = 33221111
prmt.b32.ecr: 33221100 77665544 2 = 22221100
prmt.b32.rc16: 33221100 77665544 3 = 33223322
# Comparisons and selections
setp.lt.s16: 8000 1 = 1
setp.lt.u16: 8000 1 = 0
setp.hs.u32: 5 5 = 1
setp.hi.u64: 100000000 ffffffff = 1
setp.eq.b64: 100000000 0 = 0
setp.lt.and.s32 c: 0 1 1 = 1; 1 0 1 = 2; 0 1 0 = 0
setp.lt.and.s32 !c: 0 1 0 = 1
setp.lt.or.s32 c: 0 1 1 = 3; 1 0 0 = 2
setp.lt.xor.s32 c: 0 1 1 = 2
set.lt.u32.s32: ffffffff 0 = ffffffff; 0 0 = 0
set.lt.f32.s32: ffffffff 0 = 3f800000
set.lt.or.f32.s32: 1 0 1 = 3f800000
selp.b16: 1 2 1 = 1; 1 2 0 = 2
slct.s32.s32: 1 2 0 = 1; 1 2 80000000 = 2
# Conversions cut, unless they saturate. The source's type decides how a value is extended.
cvt.u32.s8: 80 = ffffff80
cvt.s32.u8: 80 = 80
cvt.u64.s32: 80000000 = ffffffff80000000
cvt.s64.u32: 80000000 = 80000000
cvt.u16.u64: 123456789 = 6789
cvt.s8.u32: 180 = ff80
cvt.u8.s32: ffffff80 = 80
cvt.s8.s32 wide: 180 = ffffff80
cvt.u8.s32 wide: ffffff80 = 80
cvt.s32.s8 wide: 1234567f = 7f
cvt.sat.u8.s32: ffffffff = 0; 100 = ff
cvt.sat.s8.s32: 80 = 7f; ffffff00 = ff80
cvt.sat.s32.u32: 80000000 = 7fffffff
cvt.sat.u64.s16: 8000 = 0
cvt.sat.s32.s64: 8000000000000000 = 80000000
)";
}

}  // namespace driftlock::instructions

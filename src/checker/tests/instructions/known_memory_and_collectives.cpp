#include "src/checker/tests/instructions/known.hpp"

namespace driftlock::instructions {

std::string_view known_memory_and_collectives() {
  return R"(
# The first element of a vector is the lowest.
mov.b32 pack: 1111 2222 = 22221111
mov.b64 pack: 1 2 = 200000001
mov.b64 pack four: 1 2 3 4 = 4000300020001
mov.b32 low: 22221111 = 1111
mov.b32 high: 22221111 = 2222
mov.b64 low: 200000001 = 1
mov.b64 high: 200000001 = 2
mov.b64 third: 4000300020001 = 3
# A load extends its value to the register's width.
ld.global.s8 +1 b16: 8000 0 = ff80
ld.shared.s8 +1 b64: 8000 0 = ffffffffffffff80
ld.local.u8 +1 b32: ffff80ff 0 = 80
ld.s16 +2 b32: 80000000 0 = ffff8000
ld.global.s32 +4 b64: 8000000000000000 0 = ffffffff80000000
ld.shared.u32 +4 b64: 8000000000000000 0 = 80000000
ld.global.f32 +12 b32: 0 7f80000100000000 = 7f800001
ld.global.v4.s8: 80030201 0 = 100020003ff80
ld.shared.v4.u16: 4000300020001 0 = 1000200030004
ld.local.v2.s16: 80000001 0 = 1ffff8000
ld.v4.f32: 200000001 400000003 = 200000004
ld.global.v2.u64: 1 2 = 2
st.global.u8 +1: ffffffffffffffff 1234 = ffffffffffff34ff
st.shared.u16 +2: 0 12345678 = 56780000
# Atomics: memory's value comes first.
atom.global.add.u32: ffffffff 2 = 1
atom.global.add.u32 old: 5 2 = 5
atom.shared.add.u64: ffffffff 1 = 100000000
atom.global.min.s32: 1 ffffffff = ffffffff
atom.shared.min.u32: 1 ffffffff = 1
atom.global.max.s64: 1 8000000000000000 = 1
atom.global.inc.u32: 4 5 = 5; 5 5 = 0; 6 5 = 0
atom.shared.dec.u32: 0 5 = 5; 6 5 = 5; 5 5 = 4
atom.global.cas.b32: 1 1 7 = 7; 1 2 7 = 1
atom.shared.cas.b64: 100000001 1 7 = 100000001
atom.shared.cas.b32 old: 1 1 7 = 1
atom.global.exch.b64: 1 2 = 2
atom.shared.and.b32: c a = 8
atom.shared.or.b32: c a = e
atom.global.xor.b64: c a = 6
red.shared.max.s32: ffffffff 1 = 1
# A sum of f32 is flushed in global memory, and not in shared memory.
atom.global.add.f32: 1 1 = 0; 3f800001 33800000 = 3f800002
atom.shared.add.f32: 1 1 = 2
atom.global.add.f64: 1 1 = 2
atom.global.add.noftz.f16x2: 13c00 13c00 = 24000
# Thread t holds 100 + t. Bit 32 of the result says that the source lane was in range.
shfl.sync.up.b32: 100 1 0 @ 0 = 100; 100 1 0 @ 5 = 100000104; 100 1 0 @ 20 = 120
shfl.sync.up.b32: 100 2 1800 @ 9 = 109; 100 2 1800 @ a = 100000108; 100 1 5 @ 5 = 105
shfl.sync.down.b32: 100 1 1f @ 1f = 11f; 100 21 1f @ 3 = 100000104; 100 2 181f @ 6 = 106
shfl.sync.down.b32: 100 2 181f @ d = 10000010f; 100 1 5 @ 5 = 105
shfl.sync.bfly.b32: 100 1 1f @ 22 = 100000123; 100 8 181f @ 1 = 101; 100 8 181f @ 9 = 100000101
shfl.sync.idx.b32: 100 25 1f @ 0 = 100000105; 100 b 181f @ 11 = 100000113; 100 6 5 @ 2 = 102
shfl.sync.idx.b32 varying: 100 1 1f @ 2 = 107; 100 1 1f @ b = 102
# The first operand has a bit for each thread.
vote.sync.all.pred: ffffffff @ 0 = 1; ffffffff @ 20 = 0; fffffffe @ 5 = 0
vote.sync.any.pred: 80000000 @ 0 = 1; 80000000 @ 20 = 0
vote.sync.uni.pred: 0 @ 0 = 1; ffffffff @ 0 = 1; 1 @ 0 = 0
vote.sync.all.pred alternate: 55555555 @ 0 = 1; 55555555 @ 1 = 0
vote.sync.ballot.b32: 123456789abcdef0 @ 0 = 9abcdef0; 123456789abcdef0 @ 3f = 12345678
vote.sync.ballot.b32 negated: f @ 0 = fffffff0
vote.sync.ballot.b32 alternate: ff @ 0 = 55; ff @ 1 = aa
match.any.sync.b32: f0 1 2 @ 4 = f0; f0 1 2 @ 0 = ffffff0f; f0 1 1 @ 0 = ffffffff
match.any.sync.b64: f0 100000000 0 @ 4 = f0
match.any.sync.b32 alternate: f0 1 2 @ 4 = 50
match.all.sync.b32: f0 1 2 @ 0 = 0; f0 1 2 @ 20 = 1ffffffff
match.all.sync.b32 alternate: 1 1 2 @ 1 = 1aaaaaaaa
redux.sync.add.u32: f 10 1 @ 0 = 5c; 0 0 ffffffff @ 0 = ffffffe0
redux.sync.add.u32 alternate: 1 10 1 @ 0 = 1f; 1 10 1 @ 1 = 10
redux.sync.min.s32: 1 ffffffff 1 @ 5 = ffffffff
redux.sync.min.u32: 1 ffffffff 1 @ 5 = 1
redux.sync.max.s32: 1 ffffffff 1 @ 5 = 1
redux.sync.and.b32: 1 c a @ 0 = 8
redux.sync.or.b32: 1 c a @ 0 = e
redux.sync.xor.b32: 1 c a @ 0 = 6; 3 c a @ 0 = 0
bar.red.popc.u32: 8000000000000003 @ 0 = 3; ffffffffffffffff @ 3f = 40
bar.red.and.pred: ffffffff @ 0 = 0; ffffffffffffffff @ 0 = 1
bar.red.or.pred: ffffffff @ 0 = 1; ffffffffffffffff @ 0 = 0
barrier.red.popc.u32: ff00000000 @ 0 = 8
atom.global.add.u32 contended: 1 @ 7 = 820
atom.shared.add.u32 contended: 0 @ 3f = 7e0
)";
}

}  // namespace driftlock::instructions

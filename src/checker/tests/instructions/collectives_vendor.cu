// What the threads of a warp or a block do together. All get the same operands, from which each
// makes a value of its own.

#include "src/checker/tests/instructions/family.hpp"

namespace driftlock::instructions {
namespace {

// The formatter cannot tell where one of these macros ends.
// clang-format off

// `mine` is the first operand plus the thread's number. `bit` is the bit of the first operand that
// has the thread's number, and `p` says whether it is set.
#define THREAD ".reg .b32 thread, mine, bit; .reg .pred p; mov.u32 thread, %%tid.x; "
#define MINE THREAD "add.u32 mine, %1, thread; "
#define BIT \
  THREAD ".reg .b64 t; shr.b64 t, %1, thread; cvt.u32.u64 bit, t; and.b32 bit, bit, 1; " \
  "setp.ne.u32 p, bit, 0; "
// The even lanes are one group, and the odd lanes another.
#define ALTERNATE ".reg .b32 group; and.b32 group, thread, 1; shl.b32 group, 0x55555555, group; "

// The upper half of the result tells whether the source lane was in range.
#define SHUFFLE(mode) \
  FORM3("shfl.sync." mode ".b32", \
        MINE "shfl.sync." mode ".b32 mine|p, mine, %2, %3, -1; selp.b32 bit, 1, 0, p; " \
        "mov.b64 %0, {mine, bit};", b64, b32, count, clamp) \
  FORM3("shfl.sync." mode ".b32 varying", \
        MINE "mad.lo.u32 bit, thread, 3, %2; shfl.sync." mode ".b32 %0, mine, bit, %3, -1;", \
        b32, b32, count, clamp)
#define VOTE(mode, name, source, mask) \
  FORM1("vote.sync." mode ".pred" name, BIT ALTERNATE "vote.sync." mode ".pred p, " source ", " \
        mask ";" RESULT_FROM(p), flag, lanes)
#define VOTES(name, source, mask) \
  VOTE("all", name, source, mask) VOTE("any", name, source, mask) VOTE("uni", name, source, mask) \
  FORM1("vote.sync.ballot.b32" name, BIT ALTERNATE "vote.sync.ballot.b32 %0, " source ", " mask \
        ";", b32, lanes)
// The threads whose bit is set hold the second operand, and the others the third.
#define CHOICE(T) BIT ALTERNATE ".reg ." #T " v; selp." #T " v, %2, %3, p; "
#define MATCH(T, name, mask) \
  FORM3("match.any.sync." #T name, CHOICE(T) "match.any.sync." #T " %0, v, " mask ";", b32, \
        lanes, T, T) \
  FORM3("match.all.sync." #T name, \
        CHOICE(T) "match.all.sync." #T " mine|p, v, " mask "; selp.b32 bit, 1, 0, p; " \
        "mov.b64 %0, {mine, bit};", b64, lanes, T, T)
#define BARRIER(op) \
  FORM1(op ".popc.u32", BIT op ".popc.u32 %0, 0, p;", u32, lanes) \
  FORM1(op ".and.pred", BIT op ".and.pred p, 0, p;" RESULT_FROM(p), flag, lanes) \
  FORM1(op ".or.pred", BIT op ".or.pred p, 0, !p;" RESULT_FROM(p), flag, lanes)
// Every thread adds its value to the first thread's word, which holds 0 beforehand.
#define CONTENDED(space, address) \
  FORM1("atom." space ".add.u32 contended", \
        MINE address "st." space ".b32 [own], 0; bar.sync 0; atom." space \
        ".add.u32 bit, [first], mine; bar.sync 0; ld." space ".b32 %0, [first];", u32, u32)

FAMILY(Collectives, 0, kBlockSize) {
  SHUFFLE("up") SHUFFLE("down") SHUFFLE("bfly") SHUFFLE("idx")
  VOTES("", "p", "-1") VOTES(" negated", "!p", "-1") VOTES(" alternate", "p", "group")
  MATCH(b32, "", "-1") MATCH(b64, "", "-1") MATCH(b32, " alternate", "group")
  BARRIER("bar.red") BARRIER("barrier.red")
  CONTENDED("global", ".reg .b64 own, first; cvta.to.global.u64 own, %5; "
        "mad.wide.s32 first, thread, -32, own; ")
  CONTENDED("shared", ".reg .b32 own, first; mov.b32 own, %6; mad.lo.s32 first, thread, -32, own; ")
}

#define REDUX(op, T) \
  FORM3("redux.sync." op "." #T, CHOICE(T) "redux.sync." op "." #T " %0, v, -1;", T, lanes, T, T) \
  FORM3("redux.sync." op "." #T " alternate", CHOICE(T) "redux.sync." op "." #T \
        " %0, v, group;", T, lanes, T, T)

FAMILY(CollectivesFrom80, 80, kBlockSize) {
  REDUX("add", u32) REDUX("min", u32) REDUX("max", u32) REDUX("add", s32) REDUX("min", s32)
  REDUX("max", s32)
  REDUX("and", b32) REDUX("or", b32) REDUX("xor", b32)
}

// clang-format on

}  // namespace
}  // namespace driftlock::instructions

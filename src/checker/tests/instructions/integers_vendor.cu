// Integer arithmetic, logic, shifts and bit fields.

#include "src/checker/tests/instructions/family.hpp"

namespace driftlock::instructions {
namespace {

// The formatter cannot tell where one of these macros ends.
// clang-format off

#define ARITHMETIC(T) \
  BINARY("add", T) BINARY("sub", T) BINARY("mul.lo", T) BINARY("mul.hi", T) \
  TERNARY("mad.lo", T) TERNARY("mad.hi", T) BINARY("div", T) BINARY("rem", T) \
  BINARY("min", T) BINARY("max", T) TERNARY("sad", T)
#define SIGNED(T) UNARY("abs", T) UNARY("neg", T)
#define WIDE(T, W) OP2("mul.wide." #T, W, T, T) OP3("mad.wide." #T, W, T, T, W)
#define NARROW(T) BINARY("mul24.lo", T) \
  BINARY("mul24.hi", T) TERNARY("mad24.lo", T) TERNARY("mad24.hi", T)
#define DOT(types) \
  OP3("dp4a." types, b32, b32, b32, b32) OP3("dp2a.lo." types, b32, b32, b32, b32) \
  OP3("dp2a.hi." types, b32, b32, b32, b32)

FAMILY(Arithmetic, 0, 1) {
  ARITHMETIC(u16) ARITHMETIC(u32) ARITHMETIC(u64) ARITHMETIC(s16) ARITHMETIC(s32) ARITHMETIC(s64)
  SIGNED(s16) SIGNED(s32) SIGNED(s64)
  WIDE(u16, u32) WIDE(s16, s32) WIDE(u32, u64) WIDE(s32, s64)
  NARROW(u32) NARROW(s32)
  BINARY("add.sat", s32) BINARY("sub.sat", s32) TERNARY("mad.hi.sat", s32)
  TERNARY("mad24.hi.sat", s32)
  DOT("u32.u32") DOT("u32.s32") DOT("s32.u32") DOT("s32.s32")
}

// The last operand sets the carry flag beforehand. `chain` is add or sub, so that a carry is only
// ever read as a carry, and a borrow as a borrow. A form named "flag" gives the flag afterwards.
#define SET_add(T) "add.cc." #T " t, t, -1; "
#define SET_sub(T) "sub.cc." #T " t, 0, t; "
#define SET_FLAG(chain, T, operand) \
  PREDICATE_FROM(p, operand) ".reg ." #T " t; selp." #T " t, 1, 0, p; " SET_##chain(T)
#define GET_FLAG(chain, T) #chain "c." #T " t, 0, 0; setp.ne." #T " p, t, 0;" RESULT_FROM(p)
#define CARRY2(op, chain, T) \
  FORM3(op "." #T, SET_FLAG(chain, T, "%3") op "." #T " %0, %1, %2;", T, T, T, flag) \
  FORM3(op "." #T " flag", SET_FLAG(chain, T, "%3") op "." #T " t, %1, %2; " GET_FLAG(chain, T), \
        flag, T, T, flag)
#define CARRY3(op, T) \
  FORM4(op "." #T, SET_FLAG(add, T, "%4") op "." #T " %0, %1, %2, %3;", T, T, T, T, flag) \
  FORM4(op "." #T " flag", SET_FLAG(add, T, "%4") op "." #T " t, %1, %2, %3; " GET_FLAG(add, T), \
        flag, T, T, T, flag)
#define CARRIES(T) \
  CARRY2("add.cc", add, T) CARRY2("addc", add, T) CARRY2("addc.cc", add, T) \
  CARRY2("sub.cc", sub, T) CARRY2("subc", sub, T) CARRY2("subc.cc", sub, T) \
  CARRY3("mad.lo.cc", T) CARRY3("mad.hi.cc", T) CARRY3("madc.lo", T) CARRY3("madc.hi", T) \
  CARRY3("madc.lo.cc", T) CARRY3("madc.hi.cc", T)

FAMILY(Carries, 0, 1) { CARRIES(u32) CARRIES(s32) CARRIES(u64) CARRIES(s64) }

#define SHIFT(op, T) OP2(op "." #T, T, T, count)
#define LOGIC(B, U, S) \
  BINARY("and", B) BINARY("or", B) BINARY("xor", B) UNARY("not", B) UNARY("cnot", B) \
  SHIFT("shl", B) SHIFT("shr", B) SHIFT("shr", U) SHIFT("shr", S)
#define ON_PREDICATES(op, sources) \
  FORM2(op, PREDICATE_FROM(p, "%1") PREDICATE_FROM(q, "%2") op " p, " sources ";" RESULT_FROM(p), \
        flag, flag, flag)
#define LOP3(table) FORM3("lop3.b32 " \
        #table, "lop3.b32 %0, %1, %2, %3, " #table ";", b32, b32, b32, b32)
#define FUNNEL(mode) OP3("shf." mode ".b32", b32, b32, b32, count)
#define COUNTS(T) \
  OP1("popc." #T, u32, T) OP1("clz." #T, u32, T) UNARY("brev", T) \
  OP4("bfi." #T, T, T, T, count, count)
#define FIELDS(T) \
  OP1("bfind." #T, u32, T) OP1("bfind.shiftamt." #T, u32, T) OP3("bfe." #T, T, T, count, count)
#define PERMUTE(mode) OP3("prmt.b32" mode, b32, b32, b32, b32)

FAMILY(Logic, 0, 1) {
  LOGIC(b16, u16, s16) LOGIC(b32, u32, s32) LOGIC(b64, u64, s64)
  ON_PREDICATES("and.pred", "p, q") ON_PREDICATES("or.pred", "p, q")
  ON_PREDICATES("xor.pred", "p, q") ON_PREDICATES("not.pred", "p")
  LOP3(0x01) LOP3(0x1a) LOP3(0x80) LOP3(0x96) LOP3(0xca) LOP3(0xe8)
  FUNNEL("l.clamp") FUNNEL("l.wrap") FUNNEL("r.clamp") FUNNEL("r.wrap")
  COUNTS(b32) COUNTS(b64)
  FIELDS(u32) FIELDS(s32) FIELDS(u64) FIELDS(s64)
  OP2("bmsk.clamp.b32", b32, count, count) OP2("bmsk.wrap.b32", b32, count, count)
  PERMUTE("") PERMUTE(".f4e") PERMUTE(".b4e") PERMUTE(".rc8") PERMUTE(".ecl") PERMUTE(".ecr")
  PERMUTE(".rc16")
}

// clang-format on

__global__ void probe_capability([[maybe_unused]] Bits* result) {
#ifdef __CUDA_ARCH__
  *result = __CUDA_ARCH__ / 10;
#endif
}

}  // namespace

void launch_capability_probe(Bits* result) { probe_capability<<<1, 1>>>(result); }

}  // namespace driftlock::instructions

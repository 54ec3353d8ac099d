// Moves, loads, stores, and atomics on an address that no other thread uses.

#include "src/checker/tests/instructions/family.hpp"

namespace driftlock::instructions {
namespace {

// The formatter cannot tell where one of these macros ends.
// clang-format off

// These give `at` the address of the thread's own bytes.
#define AT_generic ".reg .b64 at; mov.b64 at, %5; "
#define AT_global ".reg .b64 at; cvta.to.global.u64 at, %5; "
#define AT_shared ".reg .b32 at; mov.b32 at, %6; "
#define AT_local ".local .align 16 .b8 bytes[16]; .reg .b64 at; mov.u64 at, bytes; "
#define SPACE_generic ""
#define SPACE_global ".global"
#define SPACE_shared ".shared"
#define SPACE_local ".local"

// Memory holds the first operand and then the second. A load's register is wider than its type.
#define FILL(space) AT_##space "st" SPACE_##space ".v2.b64 [at], {%1, %2}; "
#define LOAD(space, T, offset, R) \
  FORM2("ld" SPACE_##space "." #T " +" #offset " " #R, \
        FILL(space) "ld" SPACE_##space "." #T " %0, [at+" #offset "];", R, b64, b64)
#define STORE(space, T, offset) \
  FORM2("st" SPACE_##space "." #T " +" #offset, \
        FILL(space) "st" SPACE_##space "." #T " [at+" #offset "], %2; ld" SPACE_##space \
        ".b64 %0, [at];", b64, b64, b64)
// The result holds some of the elements, in another order than memory's.
#define VECTOR(space, shape, width, targets, chosen) \
  FORM2("ld" SPACE_##space shape, \
        FILL(space) ".reg .b" #width " x, y, z, w; ld" SPACE_##space shape " " targets ", [at]; " \
        "mov.b64 %0, " chosen ";", b64, b64, b64)
#define ACCESSES(space) \
  LOAD(space, s8, 1, b16) LOAD(space, s8, 1, b32) LOAD(space, s8, 1, b64) LOAD(space, u8, 1, b32) \
  LOAD(space, s16, 2, b32) LOAD(space, s16, 2, b64) LOAD(space, u16, 2, b32) \
  LOAD(space, s32, 4, b64) LOAD(space, u32, 4, b64) LOAD(space, f32, 12, b32) \
  LOAD(space, f64, 8, b64) \
  STORE(space, u8, 1) STORE(space, u16, 2) STORE(space, u32, 4) \
  VECTOR(space, ".v4.s8", 16, "{x, y, z, w}", "{w, z, y, x}") \
  VECTOR(space, ".v4.u16", 16, "{x, y, z, w}", "{w, z, y, x}") \
  VECTOR(space, ".v2.s16", 32, "{x, y}", "{y, x}") \
  VECTOR(space, ".v2.u32", 32, "{x, y}", "{y, x}") \
  VECTOR(space, ".v4.f32", 32, "{x, y, z, w}", "{w, y}") VECTOR(space, ".v2.u64", 64, "{x, y}", "y")

FAMILY(Moves, 0, 1) {
  FORM2("mov.b32 pack", "mov.b32 %0, {%1, %2};", b32, b16, b16)
  FORM2("mov.b64 pack", "mov.b64 %0, {%1, %2};", b64, b32, b32)
  FORM4("mov.b64 pack four", "mov.b64 %0, {%1, %2, %3, %4};", b64, b16, b16, b16, b16)
  FORM1("mov.b32 low", ".reg .b16 t; mov.b32 {%0, t}, %1;", b16, b32)
  FORM1("mov.b32 high", "mov.b32 {_, %0}, %1;", b16, b32)
  FORM1("mov.b64 low", "mov.b64 {%0, _}, %1;", b32, b64)
  FORM1("mov.b64 high", ".reg .b32 t; mov.b64 {t, %0}, %1;", b32, b64)
  FORM1("mov.b64 third", ".reg .b16 x, y, w; mov.b64 {x, y, %0, w}, %1;", b16, b64)
  ACCESSES(generic) ACCESSES(global) ACCESSES(shared) ACCESSES(local)
}

// Memory holds the first operand. A form gives what it holds afterwards, and one named "old" gives
// what the instruction returns. B is the bit type of T's width.
#define BEFORE(space, B) AT_##space ".reg ." #B " t; st" SPACE_##space "." #B " [at], %1; "
#define AFTER(space, B) " ld" SPACE_##space "." #B " %0, [at];"
#define ATOM_OF(space, op, T, B, sources, C) \
  FORM3("atom" SPACE_##space op "." #T, \
        BEFORE(space, B) "atom" SPACE_##space op "." #T " t, [at], " sources ";" AFTER(space, \
        B), T, T, T, C) \
  FORM3("atom" SPACE_##space op "." #T " old", \
        BEFORE(space, B) "atom" SPACE_##space op "." #T " %0, [at], " sources ";", B, T, T, C)
#define ATOM(space, op, T, B) ATOM_OF(space, op, T, B, "%2", none)
#define RED(space, op, T, B) \
  FORM2("red" SPACE_##space op "." #T, BEFORE(space, B) "red" SPACE_##space op "." #T \
        " [at], %2;" AFTER(space, B), T, T, T)
#define ATOMS_OF_WIDTH(space, B, U, S, F) \
  ATOM(space, ".and", B, B) ATOM(space, ".or", B, B) ATOM(space, ".xor", B, B) \
  ATOM(space, ".exch", B, B) \
  ATOM_OF(space, ".cas", B, B, "%2, %3", B) ATOM(space, ".add", U, B) ATOM(space, ".add", F, B) \
  ATOM(space, ".min", U, B) ATOM(space, ".max", U, B) ATOM(space, ".min", S, B) \
  ATOM(space, ".max", S, B) \
  RED(space, ".add", U, B) RED(space, ".add", F, B) RED(space, ".max", S, B)
#define ATOMS(space) \
  ATOMS_OF_WIDTH(space, b32, u32, s32, f32) ATOMS_OF_WIDTH(space, b64, u64, s64, f64) \
  ATOM(space, ".add", s32, b32) ATOM(space, ".inc", u32, b32) ATOM(space, ".dec", u32, b32) \
  ATOM(space, ".add.noftz", f16x2, b32)

FAMILY(Atomics, 0, 1) {
  ATOMS(global) ATOMS(shared)
  ATOM(generic, ".add", u32, b32) ATOM(generic, ".add", f32, b32)
  ATOM_OF(generic, ".cas", b64, b64, "%2, %3", b64)
}

// clang-format on

}  // namespace
}  // namespace driftlock::instructions

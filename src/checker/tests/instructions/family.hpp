#pragma once

// The macros with which the *_vendor.cu files list their forms. A family is one function with a
// line for each form. Compiled for the host, a line adds its form to the list. Compiled for the
// device, it runs the instruction if it is the wanted one. A kernel for each form would take nvcc
// minutes.
//
// In a form's text, %0 is the result and %1 to %4 are the operands. %5 is the generic address of 32
// bytes of global memory that hold the operands, and %6 the shared address of 32 unwritten bytes.
// Both belong to the thread, and those of a block's threads lie side by side.

#include "src/checker/tests/instructions/launch.hpp"

#ifdef __HIP__  // The linter reads these files as the host side of HIP.
#include <hip/hip_runtime.h>
#endif

namespace driftlock::instructions {

struct Visit {
  Family family{};  ///< Only the host uses it.
  int next = 0;
  int wanted = 0;
  Operands operands{};
  Bits global_address = 0;
  std::uint32_t shared_address = 0;
  Bits result = 0;
};

template <class Forms>
__global__ void run_form([[maybe_unused]] int wanted, [[maybe_unused]] Operands* operands,
                         [[maybe_unused]] Bits* results) {
#ifdef __CUDA_ARCH__
  if constexpr (__CUDA_ARCH__ >= 10 * Forms::kCapability) {
    __shared__ Operands scratch[kBlockSize];
    const unsigned i = blockIdx.x * kBlockSize + threadIdx.x;
    Visit visit{{},
                0,
                wanted,
                operands[i],
                reinterpret_cast<Bits>(operands + i),
                static_cast<std::uint32_t>(__cvta_generic_to_shared(scratch + threadIdx.x))};
    Forms::list(visit);
    results[i] = visit.result;
  }
#endif
}

template <class Forms>
void launch_form(int index, unsigned blocks, Operands* operands, Bits* results) {
  run_form<Forms><<<blocks, kBlockSize>>>(index, operands, results);
}

template <class Forms>
bool add_family(unsigned threads) {
  Visit visit{{launch_form<Forms>, Forms::kCapability, threads}};
  Forms::list(visit);
  return true;
}

}  // namespace driftlock::instructions

/// The function's body follows. `threads` is 1, or kBlockSize if a block's threads work together.
#define FAMILY(Name, capability, threads)                               \
  struct Name {                                                         \
    static constexpr int kCapability = capability;                      \
    __host__ __device__ __forceinline__ static void list(Visit& visit); \
  };                                                                    \
  [[maybe_unused]] const bool has_##Name = add_family<Name>(threads);   \
  __host__ __device__ __forceinline__ void Name::list(Visit& visit)

// The width of the register that holds each type of types.cpp.
#define WIDTH_none 32
#define WIDTH_flag 32
#define WIDTH_count 32
#define WIDTH_lanes 64
#define WIDTH_clamp 32
#define WIDTH_u8 16
#define WIDTH_s8 16
#define WIDTH_b16 16
#define WIDTH_u16 16
#define WIDTH_s16 16
#define WIDTH_f16 16
#define WIDTH_bf16 16
#define WIDTH_b32 32
#define WIDTH_u32 32
#define WIDTH_s32 32
#define WIDTH_f32 32
#define WIDTH_f16x2 32
#define WIDTH_bf16x2 32
#define WIDTH_b64 64
#define WIDTH_u64 64
#define WIDTH_s64 64
#define WIDTH_f64 64

#define CONSTRAINT_16 "h"
#define CONSTRAINT_32 "r"
#define CONSTRAINT_64 "l"
#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)
#define CONSTRAINT(T) JOIN(CONSTRAINT_, WIDTH_##T, )
#define REGISTER(T) std::JOIN(uint, WIDTH_##T, _t)
#define INPUT(T, i) CONSTRAINT(T)(static_cast<REGISTER(T)>(visit.operands.bits[i]))

#ifdef __CUDA_ARCH__
#define FORM4(name, text, R, A, B, C, D)                                                          \
  if (visit.next++ == visit.wanted) {                                                             \
    REGISTER(R) result;                                                                           \
    asm volatile("{ " text " }"                                                                   \
                 : "=" CONSTRAINT(R)(result)                                                      \
                 : INPUT(A, 0), INPUT(B, 1), INPUT(C, 2), INPUT(D, 3), "l"(visit.global_address), \
                   "r"(visit.shared_address)                                                      \
                 : "memory");                                                                     \
    visit.result = result;                                                                        \
    return;                                                                                       \
  }
#else
#define FORM4(name, text, R, A, B, C, D) \
  add_form(visit.family, visit.next++, name, #R " " #A " " #B " " #C " " #D);
#endif
#define FORM3(name, text, R, A, B, C) FORM4(name, text, R, A, B, C, none)
#define FORM2(name, text, R, A, B) FORM3(name, text, R, A, B, none)
#define FORM1(name, text, R, A) FORM2(name, text, R, A, none)

// These are single instructions, and are named as they are written.
#define OP1(op, R, A) FORM1(op, op " %0, %1;", R, A)
#define OP2(op, R, A, B) FORM2(op, op " %0, %1, %2;", R, A, B)
#define OP3(op, R, A, B, C) FORM3(op, op " %0, %1, %2, %3;", R, A, B, C)
#define OP4(op, R, A, B, C, D) FORM4(op, op " %0, %1, %2, %3, %4;", R, A, B, C, D)

// In these the result and the operands have the type that ends the instruction's name.
#define UNARY(op, T) OP1(op "." #T, T, T)
#define BINARY(op, T) OP2(op "." #T, T, T, T)
#define TERNARY(op, T) OP3(op "." #T, T, T, T, T)

// Pieces of text for predicates, which cannot be operands of inline PTX.
#define PREDICATE_FROM(p, operand) ".reg .pred " #p "; setp.ne.u32 " #p ", " operand ", 0; "
#define RESULT_FROM(p) " selp.u32 %0, 1, 0, " #p ";"

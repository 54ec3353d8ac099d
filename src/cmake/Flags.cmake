# The flags of exact and of checked builds, for our kernels and for users'.

# Every compiler here contracts a * b + c by default, which would change results between targets.
set(DRIFTLOCK_EXACT_HOST_FLAGS -fno-fast-math -ffp-contract=off -fno-math-errno)
set(DRIFTLOCK_EXACT_CUDA_FLAGS -fmad=false -prec-div=true -prec-sqrt=true -ftz=false)
set(DRIFTLOCK_EXACT_HIP_FLAGS
    -fno-fast-math -ffp-contract=off -fno-gpu-flush-denormals-to-zero
    -fhip-fp32-correctly-rounded-divide-sqrt)

# Checked builds. Kernels are compiled for ThreadSanitizer, bounds, alignment and coverage, and
# linked with the emulator's hooks in place of those runtimes.

# Without builtins, memcpy and memset stay calls. Reports follow frame pointers.
set(checked_flags
  -g1 -DDRIFTLOCK_CHECKED -fsanitize=thread,alignment -fsanitize-coverage=trace-pc -fno-builtin-memcpy
  -fno-builtin-memmove -fno-builtin-memset -fno-builtin-printf -fno-omit-frame-pointer
  -fno-strict-aliasing -U_FORTIFY_SOURCE)
set(DRIFTLOCK_CHECKED_GNU_FLAGS ${checked_flags} -fsanitize=bounds-strict -Wno-tsan
  --param=tsan-instrument-func-entry-exit=0 --param=tsan-distinguish-volatile=1)
set(DRIFTLOCK_CHECKED_Clang_FLAGS ${checked_flags} -fsanitize=array-bounds
  -fdebug-default-version=4
  -fsanitize-coverage=bb,no-prune -fno-vectorize -fno-slp-vectorize
  -mllvm=-tsan-instrument-func-entry-exit=0 -mllvm=-tsan-distinguish-volatile
  -mllvm=-tsan-instrument-read-before-write)
set(DRIFTLOCK_CHECKED_LINK_FLAGS
  memcpy memmove memset printf clock malloc free _Znwm _Znam _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm)
list(TRANSFORM DRIFTLOCK_CHECKED_LINK_FLAGS PREPEND -Wl,--wrap=)
# With smaller pages, the alignment of `__shared__` variables leaves a hole that the loader trips on.
list(APPEND DRIFTLOCK_CHECKED_LINK_FLAGS -Wl,-z,max-page-size=65536)

# For target_compile_options. -O1 makes the checks several times faster than -O0, and hides only
# accesses that have no effect.
set(DRIFTLOCK_CHECKED_OPTIONS -O1 -fno-sanitize=all -fsanitize-recover=all
                              ${DRIFTLOCK_CHECKED_${CMAKE_CXX_COMPILER_ID}_FLAGS})
list(TRANSFORM DRIFTLOCK_CHECKED_OPTIONS REPLACE "^-mllvm=" "SHELL:-mllvm ")

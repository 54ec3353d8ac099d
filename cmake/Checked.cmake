# Checked builds. Kernels are compiled for ThreadSanitizer, bounds, alignment and coverage, and
# linked with the emulator's hooks in place of those runtimes. `driftlock check` reads the same flags
# from files.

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
  memcpy memmove memset printf malloc free _Znwm _Znam _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm)
list(TRANSFORM DRIFTLOCK_CHECKED_LINK_FLAGS PREPEND -Wl,--wrap=)
# With smaller pages, the alignment of `__shared__` variables leaves a hole that the loader trips on.
list(APPEND DRIFTLOCK_CHECKED_LINK_FLAGS -Wl,-z,max-page-size=65536)

foreach(kind GNU Clang LINK)
  list(JOIN DRIFTLOCK_CHECKED_${kind}_FLAGS "\n" flags)
  string(REPLACE "-mllvm=" "-mllvm " flags "${flags}")
  string(TOLOWER ${kind} name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/lib/driftlock/check/${name}.flags CONTENT "${flags}\n")
endforeach()

# An object library of kernels and their host code, instrumented. -O1 makes the checks several times
# faster than -O0, and hides only accesses that have no effect.
function(driftlock_checked_objects target)
  driftlock_emulated_objects(${target} ${ARGN})
  list(TRANSFORM DRIFTLOCK_CHECKED_${CMAKE_CXX_COMPILER_ID}_FLAGS
       REPLACE "^-mllvm=" "SHELL:-mllvm " OUTPUT_VARIABLE flags)
  target_compile_options(${target} PRIVATE -O1 -fno-sanitize=all -fsanitize-recover=all ${flags})
  target_link_libraries(${target} PUBLIC driftlock_hooks)
  # The linters see these files in their plain build.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

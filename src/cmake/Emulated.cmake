# Our kernels, compiled for the emulator.

# An object library of kernels for the emulator.
function(driftlock_emulated_objects target)
  add_library(${target} OBJECT ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  # Kernels see one another's writes through any type, as they do on a GPU.
  target_compile_options(${target} PRIVATE -fno-strict-aliasing)
  target_link_libraries(${target} PUBLIC driftlock::core driftlock_emulator)
endfunction()

# The same, with their host code, instrumented.
function(driftlock_checked_objects target)
  driftlock_emulated_objects(${target} ${ARGN})
  target_compile_options(${target} PRIVATE ${DRIFTLOCK_CHECKED_OPTIONS})
  target_link_libraries(${target} PUBLIC driftlock_hooks)
  # The linters see these files in their plain build.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# `driftlock check` reads the same flags from files.
foreach(kind GNU Clang LINK)
  list(JOIN DRIFTLOCK_CHECKED_${kind}_FLAGS "\n" flags)
  string(REPLACE "-mllvm=" "-mllvm " flags "${flags}")
  string(TOLOWER ${kind} name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/lib/driftlock/check/${name}.flags CONTENT "${flags}\n")
endforeach()

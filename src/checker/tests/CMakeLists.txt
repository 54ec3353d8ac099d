# A library of its own, as its instrumented templates must not replace the tests'.
driftlock_checked_objects(driftlock_counted_objects counted_kernels.cu)
set_target_properties(driftlock_counted_objects PROPERTIES EXPORT_COMPILE_COMMANDS ON)
add_library(driftlock_counted_kernels SHARED $<TARGET_OBJECTS:driftlock_counted_objects>)
target_link_libraries(driftlock_counted_kernels PRIVATE driftlock_hooks)
target_link_options(driftlock_counted_kernels PRIVATE LINKER:-Bsymbolic,--exclude-libs,ALL)
set_target_properties(driftlock_counted_kernels PROPERTIES LINKER_LANGUAGE CXX)

set_source_files_properties(emulator_test.cu PROPERTIES LANGUAGE CXX)
# Each of the real programs takes seconds to compile, so ci/nightly runs all but those with bugs.
driftlock_test(checker FOLDERS . ALONE emulator_test.cu OPTIMISED FILTER -Semantics/*:RealCode/*:Bugs/*/good_*
  LIBRARIES driftlock::checker driftlock_counted_kernels driftlock_gpu_host driftlock_emulated_exact
            driftlock_emulated_tolerant driftlock_emulated_arithmetic)

if(DRIFTLOCK_NVCC)
  add_subdirectory(virtual)
endif()

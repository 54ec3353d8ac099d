# The tests of the virtual device that need nvcc.

# The instruction tests are linked twice from the same objects, so that a card can judge the interpreter.
function(add_instruction_programs)
  set(DRIFTLOCK_CUDA_ASSEMBLED "")  # Each card must get the instructions of its own generation.
  file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ../instructions/*.cu)
  driftlock_lint_together(${kernels})
  add_library(driftlock_instructions OBJECT)
  driftlock_sources(driftlock_instructions FOLDERS ../instructions)
  driftlock_optimise_lightly(driftlock_instructions)
  target_link_libraries(driftlock_instructions PRIVATE CUDA::toolkit)
  foreach(device cuda ptx)
    add_executable(driftlock-instructions-${device})
    target_link_libraries(driftlock-instructions-${device} PRIVATE driftlock_instructions)
  endforeach()
  driftlock_compile_cuda(driftlock-instructions-cuda CUDA "${DRIFTLOCK_EXACT_CUDA_FLAGS}" ${kernels})
  target_link_libraries(driftlock-instructions-cuda PRIVATE CUDA::cudart_static)
  driftlock_link_stand_in(driftlock-instructions-ptx driftlock-instructions-cuda CHECKED)
  add_test(NAME checker/instructions/ptx COMMAND driftlock-instructions-ptx)
  add_test(NAME checker/instructions/cuda COMMAND driftlock-instructions-cuda)
  set_tests_properties(checker/instructions/cuda PROPERTIES SKIP_RETURN_CODE 3)
endfunction()
add_instruction_programs()

# The rest runs only on the virtual device, which takes the newest target.
list(GET DRIFTLOCK_CUDA_TARGETS -1 DRIFTLOCK_CUDA_TARGETS)

driftlock_test(virtual FOLDERS . LIBRARIES GTest::gmock)
driftlock_compile_cuda(virtual-tests CUDA "${DRIFTLOCK_EXACT_CUDA_FLAGS}" libraries_nvidia.cu runtime_nvidia.cu)
driftlock_link_stand_in(virtual-tests virtual-tests CHECKED MONITORED)

# The faulty kernels that `driftlock check` is tested on, as nvcc builds them.
list(APPEND DRIFTLOCK_DEVICE_OPTIONS -w)
foreach(name control fences memory races streams)
  set(program driftlock_hazards_${name})
  add_executable(${program})
  set_target_properties(${program} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/driftlock/examples/ptx-programs)
  driftlock_compile_cuda(${program} CUDA "${DRIFTLOCK_EXACT_CUDA_FLAGS}" ../programs/${name}.cu)
  driftlock_link_stand_in(${program} ${program} CHECKED)
endforeach()

# Back ends with a fault planted in a copy of the real source, in lib/driftlock/examples. The tests of
# `verify` need real failures, and production code holds no switches for them.

# Sets `copy` to a copy of `source` with `right` replaced by `wrong`.
function(plant name source right wrong)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REPLACE "${right}" "${wrong}" planted "${text}")
  if(planted STREQUAL text)
    message(FATAL_ERROR "The planted fault ${name} no longer applies to ${source}")
  endif()
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/planted/${name}/${source} PARENT_SCOPE)
  file(GENERATE OUTPUT planted/${name}/${source} CONTENT "${planted}")
endfunction()

# NAME.so and NAME.checked.so. Each takes all objects of the true module but that of `source`.
function(add_planted_modules name source right wrong)
  plant(${name} ${source} "${right}" "${wrong}")
  driftlock_emulated_objects(planted_${name} ${copy})
  driftlock_checked_objects(planted_${name}_checked ${copy})
  set_target_properties(planted_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_gpu_module(${name} examples "A planted fault" planted_${name})
  foreach(objects driftlock_gpu_host driftlock_emulated_exact driftlock_emulated_tolerant)
    target_sources(driftlock_module_${name} PRIVATE
      "$<FILTER:$<TARGET_OBJECTS:${objects}>,EXCLUDE,${source}>")
  endforeach()
  add_gpu_module(${name}.checked examples "A planted fault" planted_${name}_checked)
  target_sources(driftlock_module_${name}.checked PRIVATE
    "$<FILTER:$<TARGET_OBJECTS:driftlock_checked>,EXCLUDE,${source}>")
endfunction()

add_planted_modules(emu-wrong-tie kernels/clustering/peaks.cu
  "tile.charge[i + 1] >= charge" "tile.charge[i + 1] > charge")
add_planted_modules(emu-no-barrier kernels/clustering/peaks.cu "__syncthreads()" "")
add_planted_modules(emu-no-wait runtime/stream.cpp "wait_for_mark(next_staging_)" "")
add_planted_modules(emu-uncoalesced kernels/merging/attachment.cu "id = global_thread_index()"
  "id = blockIdx.x * blockDim.x + threadIdx.x % 8 * (blockDim.x / 8) + threadIdx.x / 8")

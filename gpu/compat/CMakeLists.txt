# Lays out the headers that `driftlock check` compiles a program with.
set(headers ${PROJECT_BINARY_DIR}/lib/driftlock/include)

file(GLOB_RECURSE own CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/include include/*)
foreach(header IN LISTS own)
  configure_file(include/${header} ${headers}/${header} COPYONLY)
endforeach()
foreach(header atomic_builtins builtins calls dim3 types warp_builtins)
  configure_file(../emulator/${header}.hpp ${headers}/driftlock/gpu/emulator/${header}.hpp COPYONLY)
endforeach()

function(forward_headers target)
  foreach(header IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${headers}/${header} CONTENT "#include <${target}>\n")
  endforeach()
endfunction()
forward_headers(cuda_runtime.h
  builtin_types.h cuda.h cuda_profiler_api.h cuda_runtime_api.h device_atomic_functions.h
  device_functions.h device_launch_parameters.h driver_types.h math_functions.h vector_functions.h
  vector_types.h)
forward_headers(cooperative_groups.h
  cooperative_groups/reduce.h cooperative_groups/scan.h hip/hip_cooperative_groups.h)
forward_headers(driftlock/compat/scoped_atomics.hpp cuda/atomic cuda/std/atomic)
forward_headers(hip/hip_runtime.h
  hip/device_functions.h hip/hip_common.h hip/hip_runtime_api.h hip/hip_vector_types.h
  hip/math_functions.h)

# hipX for each cudaX.
set(api "")
foreach(header launch runtime_api runtime_templates)
  file(READ include/driftlock/compat/${header}.hpp text)
  string(APPEND api "${text}")
endforeach()
string(REGEX MATCHALL "cuda[A-Z][A-Za-z0-9_]+" names "${api}")
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE "^cuda(.*)$" "#define hip\\1 cuda\\1\n")
string(JOIN "" definitions ${names})
file(CONFIGURE OUTPUT ${headers}/driftlock/compat/hip_names.hpp CONTENT "${definitions}")

# What the kernels of a user's module get from the vendors' headers.
set(headers ${PROJECT_BINARY_DIR}/lib/driftlock/kernel-include)
forward_headers(driftlock/gpu/kernel.hpp
  cuda.h cuda_runtime.h device_launch_parameters.h hip/hip_runtime.h)
foreach(header bit_intrinsics math_intrinsics vector_types)
  configure_file(include/driftlock/compat/${header}.hpp ${headers}/driftlock/compat/${header}.hpp COPYONLY)
endforeach()

# Lays out the headers that `driftlock check` compiles a program with.
set(headers ${PROJECT_BINARY_DIR}/lib/driftlock/include)

file(GLOB_RECURSE imitations CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/vendor vendor/*)
foreach(header IN LISTS imitations)
  configure_file(vendor/${header} ${headers}/${header} COPYONLY)
endforeach()
# A program gets copies of the public headers that those include. The installation's own include
# folder may hold a real toolkit's headers too.
set(public ${PROJECT_SOURCE_DIR}/include)
file(GLOB own CONFIGURE_DEPENDS RELATIVE ${public}
  ${public}/driftlock/pool.h ${public}/driftlock/checker/compat/* ${public}/driftlock/checker/emulator/*)
foreach(header IN LISTS own)
  configure_file(${public}/${header} ${headers}/${header} COPYONLY)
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
forward_headers(driftlock/checker/compat/scoped_atomics.hpp cuda/atomic cuda/std/atomic)
forward_headers(hip/hip_runtime.h
  hip/device_functions.h hip/hip_common.h hip/hip_runtime_api.h hip/hip_vector_types.h
  hip/math_functions.h)

# hipX for each cudaX.
set(api "")
foreach(header launch runtime_api runtime_templates)
  file(READ ${public}/driftlock/checker/compat/${header}.hpp text)
  string(APPEND api "${text}")
endforeach()
string(REGEX MATCHALL "cuda[A-Z][A-Za-z0-9_]+" names "${api}")
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE "^cuda(.*)$" "#define hip\\1 cuda\\1\n")
string(JOIN "" definitions ${names})
file(CONFIGURE OUTPUT ${headers}/driftlock/checker/compat/hip_names.hpp CONTENT "${definitions}")

# What the kernels of a user's module get from the vendors' headers.
set(headers ${PROJECT_BINARY_DIR}/lib/driftlock/kernel-include)
forward_headers(driftlock/gpu/kernel.hpp
  cuda.h cuda_runtime.h device_launch_parameters.h hip/hip_runtime.h)

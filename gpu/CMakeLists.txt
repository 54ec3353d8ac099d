include(${PROJECT_SOURCE_DIR}/cmake/GpuModules.cmake)

add_library(driftlock_gpu_headers INTERFACE)
driftlock_headers(driftlock_gpu_headers INTERFACE gpu)

# The emulator is a library of its own: the scheduler takes all thread-local storage of a kernel's
# module for shared memory, so its own must lie elsewhere.
add_library(driftlock_emulator SHARED
  emulator/block.cpp emulator/device.cpp emulator/scheduler.cpp emulator/shared_memory.cpp)
set_target_properties(driftlock_emulator PROPERTIES OUTPUT_NAME driftlock-emulator)
target_link_libraries(driftlock_emulator PUBLIC driftlock_gpu_headers PRIVATE Boost::context)

# Host code that is the same for every device.
add_library(driftlock_gpu_host OBJECT backend.cpp kernels/products.cpp runtime/stream.cpp)
target_link_libraries(driftlock_gpu_host PUBLIC driftlock::core driftlock_gpu_headers)

# The kernels that a knowingly inexact build may compile with fast math.
set(tolerant_kernels
  kernels/clustering/find_clusters.cu kernels/tracking/constructor.cu
  kernels/tracking/extrapolation.cu kernels/tracking/hits.cu kernels/tracking/links.cu)
# The others do little or no floating-point work, but for the codec, which must always be exact.
set(exact_kernels
  kernels/clustering/labels.cu kernels/clustering/noisy_pads.cu kernels/clustering/peaks.cu
  kernels/compression/decode.cu kernels/compression/encode.cu
  kernels/sector_output/write_sectors.cu kernels/tracking/find_tracks.cu
  kernels/tracking/selection.cu primitives/indexing.cu)
set(vendor_sources
  ${tolerant_kernels} ${exact_kernels} primitives/scan_sort_vendor.cu runtime/driver_vendor.cu)

function(add_gpu_module name folder emulated summary)
  driftlock_module(${name} ${folder} module.cpp)
  target_compile_definitions(driftlock_module_${name} PRIVATE
    DRIFTLOCK_MODULE_SUMMARY="${summary}" DRIFTLOCK_MODULE_EMULATED=${emulated})
  target_link_libraries(driftlock_module_${name} PRIVATE driftlock_gpu_host ${ARGN})
endfunction()

driftlock_emulated_objects(driftlock_emulated_tolerant ${tolerant_kernels})
driftlock_emulated_objects(driftlock_emulated_exact
  ${exact_kernels} primitives/scan_sort_emulated.cpp runtime/driver_emulated.cpp)
add_gpu_module(emu backends true "The GPU kernels, emulated on the CPU"
  driftlock_emulated_exact driftlock_emulated_tolerant)

if(DRIFTLOCK_TESTS)
  # Only compiled with fast math: linking with it would flush denormals in the whole process.
  driftlock_emulated_objects(driftlock_emulated_fast_math ${tolerant_kernels})
  target_compile_options(driftlock_emulated_fast_math PRIVATE -ffast-math -ffp-contract=fast)
  add_gpu_module(emu-fast-math examples true "The GPU kernels with fast math, emulated on the CPU"
    driftlock_emulated_exact driftlock_emulated_fast_math)
endif()

driftlock_find_gpu_compilers()
if(DRIFTLOCK_NVCC)
  add_gpu_module(cuda backends false "The GPU kernels for NVIDIA")
  driftlock_add_cuda_sources(driftlock_module_cuda ${vendor_sources})
else()
  file(REMOVE ${PROJECT_BINARY_DIR}/lib/driftlock/backends/cuda.so)
endif()
if(DRIFTLOCK_HIPCC)
  add_gpu_module(hip backends false "The GPU kernels for AMD")
  driftlock_add_hip_sources(driftlock_module_hip ${vendor_sources})
else()
  file(REMOVE ${PROJECT_BINARY_DIR}/lib/driftlock/backends/hip.so)
endif()

set_source_files_properties(tests/emulator_test.cu PROPERTIES LANGUAGE CXX)
driftlock_test(gpu SOURCES tests/emulator_test.cu tests/modules_test.cpp tests/primitives_test.cpp
               LIBRARIES driftlock_gpu_host driftlock_emulated_exact driftlock_emulated_tolerant)
list(JOIN DRIFTLOCK_CUDA_TARGETS "," cuda_targets)
list(JOIN DRIFTLOCK_HIP_TARGETS "," hip_targets)
set_source_files_properties(tests/modules_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "DRIFTLOCK_CUDA_TARGETS=\"${cuda_targets}\";DRIFTLOCK_HIP_TARGETS=\"${hip_targets}\"")

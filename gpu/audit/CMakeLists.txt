add_library(driftlock_audit STATIC amd.cpp audit.cpp nvidia.cpp)
target_link_libraries(driftlock_audit PUBLIC driftlock::core driftlock_gpu_headers)
add_executable(driftlock-audit main.cpp)
target_link_libraries(driftlock-audit PRIVATE driftlock_audit Boost::headers)
driftlock_install(driftlock-audit bin)

if(NOT DRIFTLOCK_TESTS)
  return()
endif()

# The canary, with the modules' flags and with those of two careless builds.
add_custom_target(driftlock_canaries ALL)
if(DRIFTLOCK_NVCC)
  driftlock_compile_cuda(driftlock_canaries CUDA "${DRIFTLOCK_EXACT_CUDA_FLAGS}" canary_vendor.cu)
  driftlock_compile_cuda(driftlock_canaries fused-CUDA "-fmad=true" canary_vendor.cu)
  driftlock_compile_cuda(driftlock_canaries fast-CUDA "--use_fast_math" canary_vendor.cu)
endif()
if(DRIFTLOCK_HIPCC)
  driftlock_compile_hip(driftlock_canaries HIP "${DRIFTLOCK_EXACT_HIP_FLAGS}" canary_vendor.cu)
  driftlock_compile_hip(driftlock_canaries fused-HIP "-ffp-contract=fast" canary_vendor.cu)
  driftlock_compile_hip(driftlock_canaries fast-HIP
    "-ffast-math;-fno-hip-fp32-correctly-rounded-divide-sqrt;-fgpu-flush-denormals-to-zero" canary_vendor.cu)
endif()

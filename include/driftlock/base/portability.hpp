#pragma once

// Marks the functions of core/ that kernels call as well as the host.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define DRIFTLOCK_HOST_DEVICE __attribute__((host)) __attribute__((device))
#else
#define DRIFTLOCK_HOST_DEVICE
#endif

// Formulas are inlined so that a state stays in registers from one to the next.
#define DRIFTLOCK_FORMULA DRIFTLOCK_HOST_DEVICE inline __attribute__((always_inline))

#pragma once

// CYTOMILL_HOST_DEVICE marks a formula that the CPU and the GPU both compile, so that it is written
// once. CYTOMILL_OUT_OF_LINE keeps a long one from being copied into a kernel's unrolled loops.
#ifdef __CUDACC__
#define CYTOMILL_HOST_DEVICE __host__ __device__
#define CYTOMILL_OUT_OF_LINE __noinline__
#else
#define CYTOMILL_HOST_DEVICE
#define CYTOMILL_OUT_OF_LINE
#endif

#pragma once

// Marks a formula that the CPU and the GPU both compile, so that it is written once.
#ifdef __CUDACC__
#define CYTOMILL_HOST_DEVICE __host__ __device__
#else
#define CYTOMILL_HOST_DEVICE
#endif

#pragma once

// CYTOMILL_UNROLL goes before a loop that a kernel must unroll to keep an array in registers.
#ifdef __CUDA_ARCH__
#define CYTOMILL_UNROLL _Pragma("unroll")
#else
#define CYTOMILL_UNROLL
#endif

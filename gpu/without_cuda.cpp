// Takes the place of the rest of gpu/ in a build without CUDA.

#include "gpu/gpu_backend.h"

namespace cytomill {

GpuStart start_gpu_backend(const GpuOptions& /*options*/) {
  return {nullptr, "this build has no CUDA kernels"};
}

}  // namespace cytomill

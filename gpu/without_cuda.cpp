// Takes the place of the rest of gpu/ in a build without CUDA.

#include "gpu/gpu_backend.h"

namespace cytomill {

GpuStart start_gpu_backend(const GpuOptions& /*options*/, int /*device*/) {
  return {nullptr, "this build has no CUDA kernels"};
}

std::vector<GpuStart> start_gpu_backends(const GpuOptions& options,
                                         std::span<const int> /*devices*/) {
  std::vector<GpuStart> starts;
  starts.push_back(start_gpu_backend(options));
  return starts;
}

}  // namespace cytomill

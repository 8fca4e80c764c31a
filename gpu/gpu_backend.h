#pragma once

// The only header of gpu/ that other folders include. It needs no CUDA.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pipeline/execute/backend.h"

namespace cytomill {

struct GpuOptions {
  std::uint64_t device_bytes = 0;  // 0 for nine tenths of what is free at start-up.
  std::uint64_t pinned_bytes = std::uint64_t{1} << 30;
  // What the pool takes from the driver at once, up to a quarter of its budget.
  std::uint64_t first_pool_bytes = 0;
  bool decodes_jpeg = true;
  int lanes = 0;     // How many lanes there will be. With 0, lanes get no workspaces.
  int decoders = 1;  // How many batch decoders there will be.
};

struct GpuStart {
  std::unique_ptr<Backend> backend;  // Null if there is no usable GPU.
  std::string explanation;           // For the log: which device and JPEG decoder, or why none.
  // What went wrong on a GPU that should have worked: its kernels did not run, or its JPEG decoder
  // failed its check. The server warns of it and does without them, but the tests fail.
  std::string fault{};
};

// Opens a device, and checks its JPEG decoder against libjpeg-turbo.
GpuStart start_gpu_backend(const GpuOptions& options, int device = 0);

// Opens each of `devices` in that way, or if that is empty, every visible one. The options apply to
// each. There is always at least one answer.
std::vector<GpuStart> start_gpu_backends(const GpuOptions& options, std::span<const int> devices);

// The steps that it has a function for, which a test holds against the catalogue. It needs no GPU,
// but exists only in a build with CUDA.
std::vector<std::string> gpu_step_names();

}  // namespace cytomill

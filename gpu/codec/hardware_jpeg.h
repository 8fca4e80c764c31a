#pragma once

#include <nvjpeg.h>

#include <memory>

#include "gpu/runtime/cuda_handles.h"
#include "gpu/runtime/device.h"
#include "pipeline/execute/backend.h"

namespace cytomill::gpu {

// A GPU's JPEG engines, through nvJPEG. Thread-safe. It must outlive its decoders.
class HardwareJpeg {
 public:
  // Throws if the GPU has no JPEG engines.
  HardwareJpeg(Device& device, int decoders);

  // Whether a source is worth offering to the engines, judging by its header.
  static bool suits(const Source& source);

  [[nodiscard]] std::unique_ptr<BatchDecoder> make_decoder() const;
  [[nodiscard]] unsigned engines() const { return engines_; }

 private:
  Device& device_;
  Owned<nvjpegHandle_t, nvjpegDestroy> handle_;
  unsigned engines_ = 0;
  // nvJPEG keeps buffers for each engine in each decoder, which grow and never shrink.
  std::uint64_t bytes_per_slot_ = 0;
};

}  // namespace cytomill::gpu

#pragma once

#include <nvjpeg.h>

#include <memory>

#include "gpu/cuda_handles.h"
#include "gpu/device.h"
#include "pipeline/backend.h"

namespace cytomill::gpu {

// A GPU's JPEG engines, through nvJPEG. Thread-safe. It must outlive its decoders.
class HardwareJpeg {
 public:
  // Throws if the GPU has none.
  explicit HardwareJpeg(Device& device);

  // As Backend::decodes.
  static bool suits(const Source& source);

  [[nodiscard]] std::unique_ptr<BatchDecoder> make_decoder() const;
  [[nodiscard]] unsigned engines() const { return engines_; }

 private:
  Device& device_;
  Owned<nvjpegHandle_t, nvjpegDestroy> handle_;
  unsigned engines_ = 0;
};

}  // namespace cytomill::gpu

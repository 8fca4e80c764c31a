#pragma once

// Turns the planes that the JPEG engines leave into images.

#include <cstdint>
#include <span>

#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/mosaic.h"
#include "gpu/runtime/device_image.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// A JPEG as the hardware decoder leaves it. Only `luma` is read for a grey file.
struct JpegPlanes {
  Rows<std::uint8_t> luma;
  Rows<std::uint8_t> blue;
  Rows<std::uint8_t> red;
  Subsampling subsampling;
};

// Upsamples, converts to RGB and applies the EXIF orientation, with exactly libjpeg-turbo's
// arithmetic. nvJPEG's own conversion rounds differently. Chroma planes must be over 2 wide.
void planes_to_image(const Stream& stream, const JpegPlanes& planes, int orientation,
                     const DeviceImage& image);

// Converts a mosaic's area in the same way. `cells` has each tile's own planes, and none for a
// blank one.
void tiles_to_image(Stream& stream, const Mosaic& mosaic, std::span<const JpegPlanes> cells,
                    const DeviceImage& image);

}  // namespace cytomill::gpu

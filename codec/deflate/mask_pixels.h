#pragma once

#include <string>

#include "core/image/image.h"

namespace cytomill {

// Compresses a mask into a zlib stream of one byte a pixel, 0 or 255, without making those bytes.
// Its width is a multiple of 64, and it has at most 2^26 pixels.
std::string deflate_mask_pixels(const Image& mask);

}  // namespace cytomill

#pragma once

#include <string>

#include "core/image.h"

namespace cytomill {

// For every type of image, in deflated strips. Masks have one bit a pixel.
std::string encode_tiff(const Image& image);

}  // namespace cytomill

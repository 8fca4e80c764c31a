#pragma once

#include "core/image/image.h"

namespace cytomill {

// An image or labels as a u8 picture, for looking at. Deeper images are stretched from their lowest
// sample to their highest, and each object gets a colour of its own.
Image preview(const Image& image);

}  // namespace cytomill

#pragma once

// Pixel sizes, as files of any format state them.

#include <string_view>

#include "core/image/source.h"

namespace cytomill {

// In micrometres. 0 where the file does not say.
struct PixelSize {
  double x = 0;
  double y = 0;
};

// Gives a source that size, or a warning if the pixels are not square.
void set_pixel_size(PixelSize size, Source& source);

// How many micrometres a unit is. 0 for one that no microscope uses, such as the inch or the pixel.
double micrometres_in(std::string_view unit);

// The number that a text starts with, or else 0. Instruments write a decimal comma where their
// computer's language has one.
double decimal_in(std::string_view text);

}  // namespace cytomill

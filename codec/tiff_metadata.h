#pragma once

#include <string_view>

#include "core/source.h"

namespace cytomill {

// In micrometres. 0 where the file does not say.
struct PixelSize {
  double x = 0;
  double y = 0;
};

// Gives a source that size, or a warning if the pixels are not square.
void set_pixel_size(PixelSize size, Source& source);

// What a TIFF file's first directory says of the whole file.
struct TiffMetadata {
  std::string_view description;
  double x_resolution = 0;
  double y_resolution = 0;
  bool per_centimetre = false;
};

// How many planes ImageJ's metadata lists. 0 if there is none.
int imagej_planes(const TiffMetadata& metadata);

// From OME, ImageJ or Aperio metadata. A resolution tag alone is a printer's setting, so it does
// not count.
PixelSize pixel_size_of(const TiffMetadata& metadata, int directory);

}  // namespace cytomill

#pragma once

#include <string_view>

namespace cytomill {

// The orientation, 1 to 8, in an EXIF block that starts at its TIFF header. Like a viewer, it
// gives 1 if the tag is missing or damaged.
int exif_orientation(std::string_view exif);

}  // namespace cytomill

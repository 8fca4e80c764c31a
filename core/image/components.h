#pragma once

// Plain connected-component labelling, by flood fill.

#include "core/image/image.h"
#include "core/image/rows.h"

namespace cytomill {

struct Labelling {
  Image labels;
  Label count = 0;
};

// Gives each connected stretch of one label a number of its own, in raster order of their first
// pixels. `connectivity` is 4 or 8.
Labelling find_components(const LabelView& pixels, int connectivity);

Label highest_label(const Image& labels);

}  // namespace cytomill

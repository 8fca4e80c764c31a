#pragma once

// Finding the tiles that hold only glass.

#include <vector>

#include "slide/read/view.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {

// Says for each tile of `view` whether it is glass: whether the tissue recipe finds nothing in or
// near it, in `overview`, which shows the same region. `pixel_size_um` is that of level 0, or 0. It
// counts as one pass.
std::vector<bool> find_glass(TilingContext& context, const View& view, const View& overview,
                             double pixel_size_um);

}  // namespace cytomill::slide

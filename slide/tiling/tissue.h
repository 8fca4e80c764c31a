#pragma once

#include <vector>

#include "slide/read/view.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {

// By tile of `view`: whether the tissue recipe finds nothing in or near it, in `overview`, which
// shows the same region. `pixel_size_um` is that of level 0, or 0. It takes one of the crew's
// passes.
std::vector<bool> find_glass(TilingContext& context, TileWorkers& workers, const View& view,
                             const View& overview, double pixel_size_um);

}  // namespace cytomill::slide

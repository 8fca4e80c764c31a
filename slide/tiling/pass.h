#pragma once

// One pass over all of a slide's tiles.

#include <span>

#include "slide/tiling/pass_plan.h"
#include "slide/tiling/tile_workers.h"

namespace cytomill::slide {

// Gives each reducer what it needs of every tile. The steps that lead there run as one request on
// the back end, over the tile and their halo.
void run_pass(TilingContext& context, std::span<const PassPlan::ScheduledReducer> scheduled,
              TileWorkers& workers);

// Plans a tile's program for the executor's back end, and refuses one that is past the limits.
Plan plan_piece(Program program, std::span<const Shape> inputs, TileExecutor& executor,
                const SlideLimits& slide_limits, std::vector<double> pixel_sizes_um = {});

}  // namespace cytomill::slide

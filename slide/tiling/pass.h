#pragma once

#include <span>

#include "slide/tiling/pass_plan.h"

namespace cytomill::slide {

// Makes one pass over a slide's tiles, and gives each reducer what it needs of them.
void run_pass(TilingContext& context, std::span<const PassPlan::ScheduledReducer> scheduled);

}  // namespace cytomill::slide

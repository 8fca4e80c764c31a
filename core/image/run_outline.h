#pragma once

#include <cstddef>
#include <vector>

#include "core/image/outlines.h"
#include "core/image/run.h"

namespace cytomill {

// As trace_outlines, for one object, whose box may be far too large to draw. Its runs may be in any
// order, and cut anywhere.
Outline trace_outline(std::vector<Run> runs, std::size_t max_corners);

}  // namespace cytomill

#pragma once

#include <cstddef>
#include <vector>

#include "core/image.h"
#include "core/rows.h"

namespace cytomill {

// The corners of a path along pixels' edges, where (x, y) is that pixel's top left. The last one
// joins the first. No ring crosses or touches itself.
using Ring = std::vector<Point>;
// A 4-connected piece: its outside, which runs from +x towards +y, and then its holes, which run
// the other way.
using Polygon = std::vector<Ring>;
using Outline = std::vector<Polygon>;

// By label, from 1. A mask's objects are its 8-connected parts. Refuses more than `max_corners`.
std::vector<Outline> trace_outlines(const Image& objects, std::size_t max_corners);

}  // namespace cytomill

#pragma once

#include <cstdint>
#include <vector>

#include "core/image/rect.h"
#include "cpu/runs/runs.h"

namespace cytomill::cpu {

// For each run of a label image, the largest squared distance from one of its pixels in `counted`
// to a pixel that is not in its object.
std::vector<std::int64_t> deepest_squares(Workspace& workspace, const Image& labels,
                                          const Runs& runs, const Rect& counted);

}  // namespace cytomill::cpu

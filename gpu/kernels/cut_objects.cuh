#pragma once

// Sends to the host what a tile holds of the objects that may go on in other tiles.

#include <functional>
#include <vector>

#include "core/image/partial.h"
#include "gpu/kernels/object_sums.cuh"

namespace cytomill::gpu {

// For measure_tile, whose input is `objects` inside the tile. It waits for their count. The
// returned function gives them, and may wait too.
std::function<std::vector<CutObject>()> download_cut_objects(const StepContext& context,
                                                             const LabelView& objects,
                                                             const ObjectSums& object_sums);

}  // namespace cytomill::gpu

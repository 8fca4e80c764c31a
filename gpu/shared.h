#pragma once

// The parts of this back end that several steps use, where they have no header of their own.

#include "core/math/stencil.h"
#include "gpu/runtime/step_context.h"
#include "pipeline/steps/morphology.h"

namespace cytomill::gpu {

// From kernels/filtering/sliding.cu. These cost the same at any radius, and take no point steps
// before them.

DeviceImagePtr box_mean(Stream& stream, const TilePass& pass);
// box_mean holds the columns' sums twice while it transposes them.
inline constexpr int kBoxMeanBytesPerSample = 8;
DeviceImagePtr square_extreme(Stream& stream, const TilePass& pass, Extreme extreme);

// From kernels/filtering/squares.cu.

// Null if the square is too small or too large for it.
DeviceImagePtr extreme_in_tiles(Stream& stream, const TilePass& pass, Extreme extreme);

// From kernels/filtering/stencils.cu.

StageResult apply_stencil(const StepContext& context, const Stencil& stencil);

// From steps/edges.cu.

// canny's kernel can also run a gray and a gaussian before it. This counts the steps at the start
// of `chain` that one call of canny can run, and is 0 if there are none.
std::size_t canny_chain_length(std::span<const Step> chain);

// From steps/morphology.cu.

DeviceImagePtr dilate_by_disk(Stream& stream, const DeviceImage& image, int radius);

}  // namespace cytomill::gpu

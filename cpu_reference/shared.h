#pragma once

// The parts of the reference that several steps use, or that the cpu back end borrows.

#include <functional>
#include <utility>
#include <vector>

#include "core/image/components.h"
#include "core/math/pixel.h"
#include "core/math/point_ops.h"
#include "core/math/regions.h"
#include "core/math/stencil.h"
#include "cpu_reference/step_context.h"
#include "pipeline/steps/morphology.h"
#include "pipeline/steps/statistics.h"
#include "pipeline/steps/tone.h"

namespace cytomill::reference {

// A mask of that size, set where `test(point)` holds.
template <class Test>
Image mask_where(const Shape& size, const Test& test) {
  Image mask = Image::zeros(size.plane(Type::kMask));
  for_each_point(size, [&](Point p) {
    if (test(p)) mask.set(p.x, p.y);
  });
  return mask;
}

// From reference_backend.cpp.

Outcome run_step(const StepContext& context);
Scratch scratch_of(const Step& step);
// What any step may hold on each of its threads: a few rows as floats or doubles.
double row_scratch_bytes(const Step& step);
// What any step may hold once: a few numbers for each row, and small tables.
double small_scratch_bytes(const Step& step);

// From kernels/points.cpp.

Image map_pixels(const Image& input, const PointOp& op, const Image* other = nullptr);
// Converts between a mask and an image, as Lane::convert does.
Image convert(const Image& from, Type to);
// Runs `filter` on an image, or on a mask's pixels as 0 and 255, and keeps the input's type.
Image through_samples(const Image& input, const std::function<Image(const Image&)>& filter);

// From kernels/stencils.cpp.

Image apply_stencil(const Image& input, const Stencil& stencil);

// From kernels/histogram.cpp.

Triple percentile_values(const Image& image, const Percentiles& percentiles);
// Stretches the values between two percentiles, and reports them as `low` and `high`.
Outcome stretch(const Image& input, Normalization plan);
// Chooses a threshold as ThresholdSettings::choose does.
Triple choose_threshold(const Image& image, const ThresholdSettings& settings);
// The memory that choosing takes besides the histogram, and then all that these functions take.
double bin_totals_bytes(const Shape& image);
double histogram_scratch_bytes(const Shape& image);

// From steps/filters.cpp.

Image box_mean(const Image& input, int radius, Border border);
double box_mean_scratch_bytes(const Shape& image);

// From steps/morphology.cpp.

Image apply_morphology(const Image& image, const Morphology& plan);

// From steps/statistics.cpp.

// The table and values of stats or focus.
Outcome statistics_outcome(const Step& step, const Totals& totals);

// From steps/segmentation/.

// Numbers the objects in raster order of their first pixels, and reports their `count`.
Outcome renumbered(Image labels);
// Returns the labels as they are, and reports their `count`.
Outcome counted(Image labels);
// Calls `take` for each pixel of a mask or label image that is in an object, with the square of its
// distance to the nearest pixel that is not in that object.
void find_distances(const Image& image, const std::function<void(Point, std::int64_t)>& take);

// From steps/regions.cpp.

// Pairs of regions that touch, in any order, and any number of times.
using Borders = std::vector<std::pair<Label, Label>>;
// For each label of `sums`, returns the lowest label that it is merged with.
std::vector<Label> merged_groups(std::vector<ColorSums> sums, Borders borders,
                                 const MergeRule& rule);
// What merging holds for each region: its sums, its group and its best neighbour.
inline constexpr double kMergingBytes = sizeof(ColorSums) + 20;

}  // namespace cytomill::reference

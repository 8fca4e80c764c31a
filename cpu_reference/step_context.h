#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/image/components.h"
#include "core/math/pixel.h"
#include "core/math/point_ops.h"
#include "core/math/regions.h"
#include "core/math/stencil.h"
#include "pipeline/execute/backend.h"
#include "pipeline/steps/morphology.h"
#include "pipeline/steps/statistics.h"
#include "pipeline/steps/tone.h"

namespace cytomill::reference {

struct StepContext {
  const Step& step;
  std::span<const Data* const> operands;

  [[nodiscard]] const Image& input() const { return std::get<Image>(*operands[0]); }
  // The step's second operand, or null.
  [[nodiscard]] const Image* other() const {
    return operands.size() > 1 ? &std::get<Image>(*operands[1]) : nullptr;
  }
  // Null if that parameter was not given.
  [[nodiscard]] const Image* operand(std::string_view parameter) const {
    const std::optional<std::size_t> index = step.operand_index(parameter);
    return index ? &std::get<Image>(*operands[*index]) : nullptr;
  }
};

struct Outcome {
  Data result;
  std::map<std::string, double> values{};
};

// A mask of that size, set where `test(point)` holds.
template <class Test>
Image mask_where(const Shape& size, const Test& test) {
  Image mask = Image::zeros(size.plane(Type::kMask));
  for_each_point(size, [&](Point p) {
    if (test(p)) mask.set(p.x, p.y);
  });
  return mask;
}

// reference_backend.cpp
Outcome run_step(const StepContext& context);

// points.cpp
Image map_pixels(const Image& input, const PointOp& op, const Image* other = nullptr);
// As Lane::convert.
Image convert(const Image& from, Type to);
// Runs `filter` on an image, or on a mask's pixels as 0 and 255, and keeps the input's type.
Image through_samples(const Image& input, const std::function<Image(const Image&)>& filter);

// geometry.cpp
Outcome crop(const StepContext& context);
Outcome resize(const StepContext& context);

// filters.cpp
Outcome gaussian(const StepContext& context);
Outcome mean(const StepContext& context);
Outcome median(const StepContext& context);
Outcome convolve(const StepContext& context);
Image box_mean(const Image& input, int radius, Border border);

// stencils.cpp
Outcome sharpen(const StepContext& context);
// For laplacian, roberts, sobel and prewitt.
Outcome edge_filter(const StepContext& context);
Image apply_stencil(const Image& input, const Stencil& stencil);

// edges.cpp
Outcome canny(const StepContext& context);

// levels.cpp. threshold gets only the calls that are not point steps.
Outcome normalize(const StepContext& context);
Outcome threshold(const StepContext& context);
Outcome stretch(const Image& input, Normalization plan);
// ThresholdSettings::choose, for an f32 image.
Triple otsu_level(const Image& input);
// ThresholdSettings::choose, from the count in each bin.
template <class Sample>
Triple level_from_counts(std::span<const std::uint64_t> counts, const Binning<Sample>& binning,
                         const ThresholdSettings& settings);

// morphology.cpp: for erode, dilate, open, close and tophat.
Outcome morphology_filter(const StepContext& context);
Image apply_morphology(const Image& image, const Morphology& plan);

// statistics.cpp: for stats and focus.
Outcome statistics(const StepContext& context);
Outcome statistics_outcome(const Step& step, const Totals& totals);

// components.cpp
Outcome label(const StepContext& context);
Outcome fill_holes(const StepContext& context);
Outcome cutout(const StepContext& context);
// Numbers the objects in raster order of their first pixels, and counts them.
Outcome renumbered(Image labels);
// The labels as they are, with the value `count`.
Outcome counted(Image labels);

// distance.cpp
Outcome distance(const StepContext& context);
// Calls `take` for each pixel of a mask or label image that is in an object, with the square of its
// distance to the nearest one that is not in that object.
void find_distances(const Image& image, const std::function<void(Point, std::int64_t)>& take);

// flooding.cpp
Outcome peaks(const StepContext& context);
Outcome watershed(const StepContext& context);

// regions.cpp
Outcome regions(const StepContext& context);
Outcome merge_regions(const StepContext& context);
// Pairs of regions that touch, in any order, and any number of times.
using Borders = std::vector<std::pair<Label, Label>>;
// For each label of `sums`, the lowest one that it is merged with.
std::vector<Label> merged_groups(std::vector<ColorSums> sums, Borders borders,
                                 const MergeRule& rule);

// objects.cpp
Outcome measure(const StepContext& context);
Outcome filter(const StepContext& context);
Outcome paint(const StepContext& context);
Outcome overlay(const StepContext& context);

}  // namespace cytomill::reference

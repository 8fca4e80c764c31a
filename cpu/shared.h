#pragma once

// The parts of this back end that several steps use.

#include <functional>

#include "core/math/sample_bins.h"
#include "cpu/runtime/scratch.h"
#include "cpu/runtime/step_context.h"
#include "cpu_reference/shared.h"

namespace cytomill::cpu {

class Runs;

// From kernels/points.cpp.

LazyImage map_pixels(const LazyImage& input, const PointOp& op);
LazyImage map_pixels(const LazyImage& input, const PointOp& op, const LazyImage& other);
// Converts as Lane::convert does. It also turns any image or mask into f32, floats that are whole
// numbers into u8 or u16, and a mask into labels of 0 and 255.
LazyImage convert(const LazyImage& from, Type to);
// Copies a grey image's sample into all three channels.
LazyImage as_color(const LazyImage& input);
// Runs `filter` on an image, or on a mask's pixels as 0 and 255, and keeps the input's type.
LazyImage through_samples(const LazyImage& input,
                          const std::function<LazyImage(const LazyImage&)>& filter);

// From kernels/stencils.cpp.

LazyImage apply_stencil(const LazyImage& input, const Stencil& stencil);
LazyImage median_3x3(const LazyImage& input);

// From kernels/histogram.cpp.

Counts count_in_bins(const LazyImage& image, const SampleBins& bins);
Triple percentile_values(const LazyImage& image, const Percentiles& percentiles);
// Stretches the values between two percentiles, and reports them as `low` and `high`.
LazyOutcome stretch(Workspace& workspace, const Image& input, Normalization plan);
Triple choose_threshold(Workspace& workspace, const Image& input,
                        const ThresholdSettings& settings);
BandScratch histogram_scratch(const Shape& image);

// From steps/filters/mean.cpp.

LazyImage box_mean(const LazyImage& input, int radius, Border border);
ThreadBytes box_mean_bytes(const Shape& image, int radius);

// From steps/morphology.cpp.

LazyImage apply_morphology(const LazyImage& input, const Morphology& plan);
LazyImage dilate_by_square(const LazyImage& input, int radius);

// From steps/segmentation/label.cpp.

// Numbers the objects in raster order of their first pixels, and reports their `count`.
Outcome renumbered(Runs& runs);

}  // namespace cytomill::cpu

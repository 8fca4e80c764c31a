#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "core/math/histogram.h"
#include "cpu/runtime/lazy_image.h"
#include "cpu_reference/step_context.h"

namespace cytomill::cpu {

using reference::Outcome;

class Runs;

struct StepContext {
  const Step& step;
  LazyImage input;
  std::span<const Data* const> others;  // The operands after the main input.

  [[nodiscard]] Workspace& workspace() const { return *input.workspace; }
  // Only for a step that starts its stage.
  [[nodiscard]] const Image& image() const { return *input.image; }
  // The step's second operand, or null.
  [[nodiscard]] const Image* other() const {
    return others.empty() ? nullptr : &std::get<Image>(*others[0]);
  }
  // Null if that parameter was not given.
  [[nodiscard]] const Image* operand(std::string_view parameter) const {
    const std::optional<std::size_t> index = step.operand_index(parameter);
    return index ? &std::get<Image>(*others[*index - 1]) : nullptr;
  }
};

// What a step gives whose result later steps can read row by row.
struct LazyOutcome {
  LazyImage result;
  std::map<std::string, double> values{};
};

// points.cpp
LazyImage map_pixels(const LazyImage& input, const PointOp& op);
LazyImage map_pixels(const LazyImage& input, const PointOp& op, const LazyImage& other);
// As Lane::convert. It also turns any image or mask into f32, floats that are whole numbers into
// u8 or u16, and a mask into labels of 0 and 255.
LazyImage convert(const LazyImage& from, Type to);
// A grey image's sample goes into all three channels.
LazyImage as_color(const LazyImage& input);
// Runs `filter` on an image, or on a mask's pixels as 0 and 255, and keeps the input's type.
LazyImage through_samples(const LazyImage& input,
                          const std::function<LazyImage(const LazyImage&)>& filter);

// geometry.cpp. resize gets only the calls that enlarge neither side.
LazyOutcome crop(const StepContext& context);
LazyOutcome resize(const StepContext& context);

// filters.cpp
LazyOutcome gaussian(const StepContext& context);
LazyOutcome mean(const StepContext& context);
LazyImage box_mean(const LazyImage& input, int radius, Border border);

// stencils.cpp. median gets only the calls with a radius of 1.
LazyOutcome sharpen(const StepContext& context);
LazyOutcome edge_filter(const StepContext& context);
LazyOutcome median(const StepContext& context);
LazyImage apply_stencil(const LazyImage& input, const Stencil& stencil);

// edges.cpp
Outcome canny(const StepContext& context);

// levels.cpp. threshold gets only the calls that are not point steps.
LazyOutcome normalize(const StepContext& context);
LazyOutcome threshold(const StepContext& context);
LazyOutcome stretch(Workspace& workspace, const Image& input, Normalization plan);
Triple choose_level(Workspace& workspace, const Image& input, const ThresholdSettings& settings);

// morphology.cpp
LazyOutcome morphology_filter(const StepContext& context);
LazyImage apply_morphology(const LazyImage& input, const Morphology& plan);
LazyImage dilate_by_square(const LazyImage& input, int radius);

// statistics.cpp
Outcome statistics(const StepContext& context);

// components.cpp
Outcome label(const StepContext& context);
Outcome fill_holes(const StepContext& context);
Outcome cutout(const StepContext& context);
// Numbers the objects in raster order of their first pixels, and counts them.
Outcome renumbered(Runs& runs);

// distance.cpp
Outcome distance(const StepContext& context);

// peaks.cpp and watershed.cpp
Outcome peaks(const StepContext& context);
Outcome watershed(const StepContext& context);

// regions.cpp
Outcome regions(const StepContext& context);
Outcome merge_regions(const StepContext& context);

// objects.cpp
Outcome measure(const StepContext& context);
Outcome filter(const StepContext& context);
Outcome paint(const StepContext& context);
Outcome overlay(const StepContext& context);

}  // namespace cytomill::cpu

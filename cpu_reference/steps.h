#pragma once

#include <map>
#include <span>
#include <string>

#include "core/pixel_math.h"
#include "core/point_math.h"
#include "core/stencil_math.h"
#include "pipeline/backend.h"

namespace cytomill::reference {

struct Call {
  const Step& step;
  std::span<const Data* const> operands;

  [[nodiscard]] const Image& input() const { return std::get<Image>(*operands[0]); }
  // The step's second operand, or null.
  [[nodiscard]] const Image* other() const {
    return operands.size() > 1 ? &std::get<Image>(*operands[1]) : nullptr;
  }
};

struct Outcome {
  Data result;
  std::map<std::string, double> values{};
};

// points.cpp
Image map_pixels(const Image& input, const PointOp& op, const Image* other = nullptr);
// As Lane::convert.
Image convert(const Image& from, Type to);
// Runs `filter` on an image, or on a mask's pixels as 0 and 255, and keeps the input's type.
Image through_samples(const Image& input, const std::function<Image(const Image&)>& filter);

// geometry.cpp
Outcome crop(const Call& call);
Outcome resize(const Call& call);

// filters.cpp
Outcome gaussian(const Call& call);
Outcome mean(const Call& call);
Outcome median(const Call& call);
Outcome convolve(const Call& call);
Image box_mean(const Image& input, int radius, Border border);

// stencils.cpp
Outcome sharpen(const Call& call);
// For laplacian, roberts, sobel and prewitt.
Outcome edge_filter(const Call& call);
Image apply_stencil(const Image& input, const Stencil& stencil);

// edges.cpp
Outcome canny(const Call& call);

// levels.cpp. threshold gets only the calls that are not point steps.
Outcome normalize(const Call& call);
Outcome threshold(const Call& call);

// morphology.cpp: for erode, dilate, open, close and tophat.
Outcome morphology_filter(const Call& call);

// statistics.cpp: for stats and focus.
Outcome statistics(const Call& call);

}  // namespace cytomill::reference

#pragma once

// Whether a field is blank, and how blurred it is. Ordinary steps do the measuring, so it runs on
// the request's back end and is the same on each. docs/command-line.md gives the method.

#include <string_view>

#include "core/image/shape.h"
#include "pipeline/plan/plan.h"

namespace cytomill {

inline constexpr std::string_view kQualityStage = "quality";

struct Quality {
  bool blank = false;
  double blur_px = 0;  // 0 for a blank field.
};

// False for masks, labels, and images so small that they are mostly border.
bool can_assess_quality(const Shape& field);

// Appends steps that read the first input, and the outputs that make them run.
void add_quality_steps(Program& program, const Shape& field);

// Takes those steps' values out of `values`.
Quality take_quality(Values& values, const Plan& plan);

}  // namespace cytomill

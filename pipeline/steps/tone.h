#pragma once

// What back ends need of the tone steps' arguments.

#include <array>

#include "core/image/shape.h"
#include "core/math/exposure.h"
#include "core/math/histogram.h"
#include "core/math/point_ops.h"
#include "pipeline/language/program.h"

namespace cytomill {

struct Normalization {
  std::array<double, 2> percents;
  Percentiles percentiles;
  PointOp stretch;  // Its first two constants are to be what `exposure` makes of the percentiles.
  Exposure exposure{};
};

// Tells normalize or expose the levels that become black and white, which makes it a point step. A
// slide does this once it has found them in the whole image.
void fix_black_and_white(Arguments& arguments, double black, double white);

// Whether a step is an expose for transmitted light. Its value `high` is then the camera's white.
bool exposes_brightfield(const Step& step);

// The stretch from the percentiles `low` and `high` to the whole range of `type`.
Normalization normalization(const Shape& input, double low, double high, Type type);
// For a planned normalize or expose.
Normalization normalization(const Step& step);

}  // namespace cytomill

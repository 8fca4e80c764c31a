#pragma once

// What back ends need of the tone steps' arguments.

#include "core/image/shape.h"
#include "core/math/histogram.h"
#include "core/math/point_ops.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

struct Normalization {
  Percentiles percentiles;
  PointOp stretch;  // Its first two constants are to be the values at the percentiles.
};

// Tells a normalize step the values at its percentiles, which makes it a point step. A slide does
// this once it has found them in the whole image.
void fix_percentile_values(Arguments& normalize, double low, double high);

// The stretch from the percentiles `low` and `high` to the whole range of `type`.
Normalization normalization(const Shape& input, double low, double high, Type type);
Normalization normalization(const Shape& input, const Arguments& arguments);

}  // namespace cytomill

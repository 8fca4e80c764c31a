#pragma once

#include "core/image/shape.h"
#include "core/math/histogram.h"
#include "core/math/point_ops.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

struct Normalization {
  Percentiles percentiles;
  PointOp stretch;  // Its first two constants are to be the percentiles' levels.
};

// From the percentiles `low` and `high` to the whole range of `type`.
Normalization normalization(const Shape& input, double low, double high, Type type);
Normalization normalization(const Shape& input, const Arguments& arguments);

}  // namespace cytomill

#pragma once

#include "core/level_math.h"
#include "core/point_math.h"
#include "core/shape.h"
#include "pipeline/arguments.h"

namespace cytomill {

struct Normalization {
  Percentiles percentiles;
  PointOp stretch;  // Its first two constants are to be the percentiles' levels.
};

// From the percentiles `low` and `high` to the whole range of `type`.
Normalization normalization(const Shape& input, double low, double high, Type type);
Normalization normalization(const Shape& input, const Arguments& arguments);

}  // namespace cytomill

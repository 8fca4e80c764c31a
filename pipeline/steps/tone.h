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

Normalization normalization(const Shape& input, const Arguments& arguments);

}  // namespace cytomill

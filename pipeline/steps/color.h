#pragma once

// What back ends need of the colour steps' arguments.

#include "core/image/shape.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

// The factor that brings RGB input to 0..255, for a step that has rgb_white_parameter().
double rgb_gain(const Shape& input, const Arguments& arguments);

}  // namespace cytomill

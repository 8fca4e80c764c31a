#pragma once

// What back ends need of the edge steps' arguments.

#include <string>

#include "core/math/canny.h"
#include "core/math/stencil.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

// The 3x3 operator of laplacian, roberts, sobel or prewitt.
Stencil edge_stencil(const std::string& step, const Arguments& arguments);

CannySettings canny_settings(const Arguments& arguments);

}  // namespace cytomill

#pragma once

#include <string>

#include "core/canny_math.h"
#include "core/stencil_math.h"
#include "pipeline/arguments.h"

namespace cytomill {

// For laplacian, roberts, sobel and prewitt.
Stencil edge_stencil(const std::string& step, const Arguments& arguments);

CannySettings canny_settings(const Arguments& arguments);

}  // namespace cytomill

#pragma once

#include <string>

#include "core/math/canny.h"
#include "core/math/stencil.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

// For laplacian, roberts, sobel and prewitt.
Stencil edge_stencil(const std::string& step, const Arguments& arguments);

CannySettings canny_settings(const Arguments& arguments);

}  // namespace cytomill

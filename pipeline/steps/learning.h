#pragma once

// What back ends need of the step that runs a network.

#include "network/model.h"
#include "network/patches.h"
#include "pipeline/language/program.h"

namespace cytomill {

// The range of infer's `scale`.
inline constexpr Range kScaleLimits = {0.125, 32};

// For a planned infer step.
network::Inference inference_of(const Step& step);

}  // namespace cytomill

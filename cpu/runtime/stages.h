#pragma once

// Which steps run as one, and which function runs each.

#include <cstddef>
#include <span>

#include "cpu/runtime/workspace.h"
#include "cpu_reference/step_context.h"

namespace cytomill::cpu {

// A FusionRule.
std::size_t fused_length(std::span<const Step> chain);

// As Lane::run. The values are by Step::value_name.
reference::Outcome run_stage(Workspace& workspace, std::span<const Step> steps,
                             std::span<const Data* const> operands);

}  // namespace cytomill::cpu

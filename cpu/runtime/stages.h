#pragma once

// Which steps fuse into one stage on this back end, and how a stage is run.

#include <cstddef>
#include <span>

#include "cpu/runtime/workspace.h"
#include "cpu_reference/step_context.h"

namespace cytomill::cpu {

// The steps that this back end has a function for.
std::vector<std::string> step_names();

// As Backend::scratch_of, for a workspace with that many threads.
Scratch scratch_of(const Step& step, int threads);

// How many steps at the start of the chain this back end can run as one stage.
std::size_t fused_length(std::span<const Step> chain);

// Runs a stage, as Lane::run does. The values are keyed by Step::value_name.
reference::Outcome run_stage(Workspace& workspace, std::span<const Step> steps,
                             std::span<const Data* const> operands);

}  // namespace cytomill::cpu

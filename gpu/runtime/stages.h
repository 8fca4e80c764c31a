#pragma once

// Which steps fuse on the GPU, and how a stage reaches its kernels. A stage is a run of point
// steps, or one other step with such runs on either side, or canny with the steps that it takes in.

#include <cstddef>
#include <span>

#include "gpu/runtime/stream.h"
#include "pipeline/execute/backend.h"

namespace cytomill::gpu {

// The steps that this back end has a function for.
std::vector<std::string> step_names();

// As Backend::scratch_of.
Scratch scratch_of(const Step& step);

// How many steps at the start of the chain this back end can run as one stage.
std::size_t stage_length(std::span<const Step> chain);

// Runs a stage, as Lane::run does.
StageResult run_stage(Stream& stream, std::span<const Step> stage,
                      std::span<const BackendValue* const> operands);

}  // namespace cytomill::gpu


#include "gpu/runtime/step_table.h"
#include "pipeline/steps/filters.h"

namespace cytomill::gpu {
namespace {

StageResult sharpen(const StepContext& context) {
  return apply_stencil(context, sharpen_stencil(context.step.arguments));
}

}  // namespace

std::vector<StepEntry> steps_in_sharpen() {
  return {{"sharpen", sharpen, Fuses::kAround}};
}

}  // namespace cytomill::gpu

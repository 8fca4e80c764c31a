#include "cpu/runtime/step_table.h"
#include "pipeline/steps/filters.h"

namespace cytomill::cpu {
namespace {

LazyOutcome sharpen(const StepContext& context) {
  return {apply_stencil(context.input, sharpen_stencil(context.step.arguments))};
}

}  // namespace

std::vector<StepEntry> steps_in_sharpen() {
  return {{"sharpen", sharpen, Reads::kRowsOnce, stencil_scratch}};
}

}  // namespace cytomill::cpu

// normalize. The other steps of this family are point steps.

#include "cpu/runtime/step_table.h"

namespace cytomill::cpu {
namespace {

LazyOutcome normalize(const StepContext& context) {
  return stretch(context.workspace(), context.image(),
                 normalization(context.input.shape, context.step.arguments));
}

BandScratch normalize_scratch(const Step& step) {
  return histogram_scratch(step.input_shape());
}

}  // namespace

std::vector<StepEntry> steps_in_tone() {
  return {{"normalize", normalize, Reads::kWholeImage, normalize_scratch}};
}

}  // namespace cytomill::cpu

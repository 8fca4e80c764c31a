// normalize and expose. The other steps of this family are point steps.

#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

Outcome normalize(const StepContext& context) {
  return stretch(context.input(), normalization(context.step));
}

Scratch normalize_scratch(const Step& step) {
  return {histogram_scratch_bytes(step.input_shape())};
}

}  // namespace

std::vector<StepEntry> steps_in_tone() {
  return {{"normalize", normalize, normalize_scratch}, {"expose", normalize, normalize_scratch}};
}

}  // namespace cytomill::reference

// normalize and expose. The other steps of this family are point steps.

#include "cpu/runtime/step_table.h"

namespace cytomill::cpu {
namespace {

LazyOutcome normalize(const StepContext& context) {
  return stretch(context.workspace(), context.image(), normalization(context.step));
}

BandScratch normalize_scratch(const Step& step) {
  BandScratch scratch = histogram_scratch(step.input_shape());
  // The curve of expose goes through a table of every u16 value.
  scratch.shared_bytes += 8 << 16;
  return scratch;
}

}  // namespace

std::vector<StepEntry> steps_in_tone() {
  return {{"normalize", normalize, Reads::kWholeImage, normalize_scratch},
          {"expose", normalize, Reads::kWholeImage, normalize_scratch}};
}

}  // namespace cytomill::cpu

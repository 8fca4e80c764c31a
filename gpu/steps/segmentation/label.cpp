#include <string>

#include "gpu/kernels/labelling/labels.h"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

StageResult label(const StepContext& context) {
  const int connectivity = std::stoi(context.step.arguments.word("connectivity"));
  return counted(context, label_components(context.stream, context.input, connectivity));
}

}  // namespace

std::vector<StepEntry> steps_in_label() {
  return {// A node for each run that a word can have, and the numbering of their roots.
          {"label", label, Fuses::kNone, scratch_per_pixel<3>}};
}

}  // namespace cytomill::gpu

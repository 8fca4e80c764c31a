// normalize and expose. The other steps of this family are point steps.

#include "gpu/kernels/histogram.h"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

StageResult normalize(const StepContext& context) {
  Stream& stream = context.stream;
  const Normalization plan = normalization(context.step);
  const DeviceBuffer memory = stream.allocate(sizeof(Triple));
  auto* levels = memory.as<Triple>();
  return {stretch(stream, context.input, plan, context.after, levels),
          {{context.step.value_name("low"), stream.read_back(&levels->a)},
           {context.step.value_name("high"), stream.read_back(&levels->b)}}};
}

}  // namespace

std::vector<StepEntry> steps_in_tone() {
  return {{"normalize", normalize, Fuses::kAfter}, {"expose", normalize, Fuses::kAfter}};
}

}  // namespace cytomill::gpu

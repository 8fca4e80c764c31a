#include <utility>

#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

StageResult mean(const StepContext& context) {
  const PointRun nothing;
  DeviceImagePtr result;
  for (int left = context.step.arguments.integer("iterations"); left > 0; --left) {
    if (result)
      context.stream.pace(
          box_mean_work(context.step.shape, context.step.arguments.integer("radius")));
    result = box_mean(context.stream, {result ? *result : context.input, nothing,
                                       context.step.arguments.integer("radius"), Border::kReflect,
                                       context.step.shape, left == 1 ? context.after : nothing});
  }
  return {std::move(result)};
}

Scratch mean_scratch(const Step& step) {
  return {kBoxMeanBytesPerSample * padded_samples_of(step) +
          (step.arguments.integer("iterations") > 1 ? bytes_of(step) : 0)};
}

}  // namespace

std::vector<StepEntry> steps_in_mean() {
  return {{"mean", mean, Fuses::kAfter, mean_scratch}};
}

}  // namespace cytomill::gpu

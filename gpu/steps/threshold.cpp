// threshold, with the arguments that do not make it a point step.

#include "pipeline/steps/threshold.h"
#include "gpu/kernels/histogram.h"
#include "gpu/kernels/percentiles.h"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

StageResult threshold(const StepContext& context) {
  Stream& stream = context.stream;
  const Shape& shape = context.input.shape;
  const ThresholdSettings settings = threshold_settings(context.step.arguments);
  const DeviceBuffer memory = stream.allocate(2 * sizeof(Triple));
  Triple* noise = settings.floor_is_auto ? memory.as<Triple>() : nullptr;
  Triple* constants =
      noise != nullptr || settings.uses_histogram() ? memory.as<Triple>() + 1 : nullptr;
  if (noise != nullptr)
    find_percentiles(stream, context.input, noise_percentiles(shape.samples()), noise);

  StageResult stage;
  if (constants != nullptr) {
    choose_threshold(stream, context.input, settings, noise, constants);
    if (settings.uses_histogram())
      stage.values[context.step.value_name("threshold")] = stream.read_back(&constants->b);
  }
  const DeviceImagePtr means =
      settings.method == ThresholdSettings::Method::kAdaptive
          ? box_mean(stream, {context.input, {}, settings.radius, Border::kReplicate, shape, {}})
          : nullptr;
  stage.result = map_pixels(
      stream, context.input,
      context.after.following(settings.op(), means ? means.get() : context.other, constants));
  return stage;
}

Scratch threshold_scratch(const Step& step) {
  const bool is_adaptive =
      threshold_settings(step.arguments).method == ThresholdSettings::Method::kAdaptive;
  return {is_adaptive ? kBoxMeanBytesPerSample * padded_samples_of(step) : 0};
}

}  // namespace

std::vector<StepEntry> steps_in_threshold() {
  return {{"threshold", threshold, Fuses::kAfter, threshold_scratch}};
}

}  // namespace cytomill::gpu

// threshold, with the arguments that do not make it a point step.

#include "pipeline/steps/threshold.h"
#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

Outcome threshold(const StepContext& context) {
  const Image& input = context.input();
  ThresholdSettings settings = threshold_settings(context.step.arguments);
  if (settings.floor_is_auto) {
    const Triple noise = percentile_values(input, noise_percentiles(input.shape().samples()));
    settings.floor = with_sample_type(
        input.type(), [&]<class Sample>(Sample) { return noise_floor<Sample>(noise); });
  }
  PointOp op = settings.op();
  if (settings.uses_histogram()) {
    op.constants = choose_threshold(input, settings);
    return {map_pixels(input, op), {{"threshold", op.constants.b}}};
  }
  if (context.other() != nullptr) return {map_pixels(input, op, context.other())};
  const Image means = box_mean(input, settings.radius, Border::kReplicate);
  return {map_pixels(input, op, &means)};
}

Scratch threshold_scratch(const Step& step) {
  const ThresholdSettings settings = threshold_settings(step.arguments);
  const Shape& input = step.input_shape();
  const bool is_adaptive = settings.method == ThresholdSettings::Method::kAdaptive;
  return {
      (settings.uses_histogram() || settings.floor_is_auto ? histogram_scratch_bytes(input) : 0) +
      (is_adaptive ? box_mean_scratch_bytes(input) + bytes_of(step) : 0)};
}

}  // namespace

std::vector<StepEntry> steps_in_threshold() {
  return {{"threshold", threshold, threshold_scratch}};
}

}  // namespace cytomill::reference

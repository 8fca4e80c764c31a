// threshold, with the arguments that do not make it a point step.

#include "pipeline/steps/threshold.h"
#include "cpu/runtime/step_table.h"

namespace cytomill::cpu {
namespace {

LazyOutcome threshold(const StepContext& context) {
  Workspace& workspace = context.workspace();
  const Shape& shape = context.input.shape;
  ThresholdSettings settings = threshold_settings(context.step.arguments);
  if (settings.floor_is_auto) {
    const Triple levels = percentile_values(context.input, noise_percentiles(shape.samples()));
    settings.floor = with_sample_type(
        shape.type, [&]<class Sample>(Sample) { return noise_floor<Sample>(levels); });
  }
  PointOp op = settings.op();
  if (settings.uses_histogram()) {
    op.constants = choose_threshold(workspace, context.image(), settings);
    return {map_pixels(context.input, op), {{"threshold", op.constants.b}}};
  }
  if (context.other() != nullptr)
    return {map_pixels(context.input, op, view(workspace, *context.other()))};
  return {
      map_pixels(context.input, op, box_mean(context.input, settings.radius, Border::kReplicate))};
}

BandScratch threshold_scratch(const Step& step) {
  const ThresholdSettings settings = threshold_settings(step.arguments);
  const Shape& input = step.input_shape();
  BandScratch scratch = settings.uses_histogram() || settings.floor_is_auto
                            ? histogram_scratch(input)
                            : BandScratch();
  if (settings.method != ThresholdSettings::Method::kAdaptive) return scratch;
  scratch.threads = scratch.threads + box_mean_bytes(input, settings.radius);
  return scratch;
}

}  // namespace

std::vector<StepEntry> steps_in_threshold() {
  return {{"threshold", threshold, Reads::kWholeImage, threshold_scratch}};
}

}  // namespace cytomill::cpu

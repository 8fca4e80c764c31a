#include "pipeline/plan/step_cost.h"

namespace cytomill {

double step_work(const Step& step) {
  return step.spec->work != nullptr ? step.spec->work(step) : 4 * samples_of(step);
}

int kernel_size_of(const Step& step) {
  const StepSpec& spec = *step.spec;
  if (spec.kernel_size != nullptr) return spec.kernel_size(step.arguments);
  return 2 * step.halo() + 1;
}

Step with_runtime_arguments_at(RangeEnd end, Step step) {
  for (const RuntimeArgument& runtime : step.runtime_arguments) {
    const ParameterSpec& parameter = *runtime.parameter;
    if (parameter.kind != ParameterKind::kInteger && parameter.kind != ParameterKind::kNumber) {
      continue;
    }
    step.arguments.set(parameter.name,
                       end == RangeEnd::kLow ? parameter.limits.low : parameter.limits.high, true);
  }
  return step;
}

void announce_objects(const Step& step, std::size_t count) {
  if (step.on_objects) step.on_objects(count);
}

double pixels_of(const Step& step) {
  return static_cast<double>(step.input_shape().pixels());
}

double samples_of(const Step& step) {
  return static_cast<double>(step.input_shape().samples());
}

double bytes_of(const Step& step) {
  return static_cast<double>(step.input_shape().bytes());
}

double unpacked_bytes(const Shape& shape) {
  return static_cast<double>((shape.type == Type::kMask ? shape.with(Type::kU8) : shape).bytes());
}

double framed_pixels_of(const Step& step) {
  return (step.input_shape().width + 2.0) * (step.input_shape().height + 2.0);
}

double box_mean_work(const Shape& image, int radius) {
  const double padded_samples =
      (1.0 * image.width * image.height + 1.0 * radius * (image.width + image.height)) *
      image.channels;
  // Exact sums of floats are wide.
  return (image.type == Type::kF32 ? 100 : 8) * padded_samples;
}

double histogram_work(const Shape& image) {
  return 16 * static_cast<double>(image.samples());
}

}  // namespace cytomill

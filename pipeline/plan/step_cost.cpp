#include "pipeline/plan/step_cost.h"

#include <algorithm>

namespace cytomill {

Cost cost_of(const Step& step) {
  if (step.spec->cost != nullptr) return step.spec->cost(step);
  return {.work = 4 * samples_of(step)};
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

ThreadBytes ring_of(const Shape& shape, int rows) {
  constexpr double kPadding = 256;
  const double pitch = static_cast<double>(shape.stride()) + kPadding;
  return {pitch * std::min(rows, shape.height), 2 * pitch * shape.height};
}

double unpacked_bytes(const Shape& shape) {
  return static_cast<double>((shape.type == Type::kMask ? shape.with(Type::kU8) : shape).bytes());
}

Cost box_mean_cost(const Shape& image, int radius) {
  // Exact sums of floats are wide, and the reference does them for both back ends.
  const bool is_float = image.type == Type::kF32;
  const double sums = is_float ? 96.0 * image.width * image.channels : 0;
  const double padded_samples =
      (1.0 * image.width * image.height + 1.0 * radius * (image.width + image.height)) *
      image.channels;
  return {.work = (is_float ? 100 : 8) * padded_samples,
          .scratch = {sums, sums},
          .threads = ring_of(image, 2 * radius + 3)};
}

Cost histogram_cost(const Shape& image) {
  // Floats are ranked in up to four histograms of 16 bits, and a thread may take four bands.
  constexpr double kHistogramBytes = 4 << 16;
  const bool is_u8 = image.type == Type::kU8;
  const double counts = (is_u8 ? 4096 : kHistogramBytes) * (image.type == Type::kF32 ? 4 : 1);
  const double totals = is_u8 ? 8192 : 7 * kHistogramBytes;
  const auto samples = static_cast<double>(image.samples());
  return {.work = 16 * samples,
          .scratch = {.reference = static_cast<double>(image.bytes()) + totals, .cpu = totals},
          .threads = {4 * counts, 4 * samples + counts}};
}

}  // namespace cytomill

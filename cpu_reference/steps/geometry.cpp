#include <cstring>
#include <memory>

#include "core/base/cancellation.h"
#include "core/math/resize.h"
#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

template <class Sample>
Image resized(const Image& input, const Shape& shape) {
  const Resize resize(input.shape(), shape);
  Image result(shape);
  const auto between = std::make_unique_for_overwrite<double[]>(
      static_cast<std::size_t>(resize.between_width) * resize.between_height);
  const auto between_at = [&](int x, int y) -> double& {
    return between[static_cast<std::size_t>(y) * resize.between_width + x];
  };
  for (int channel = 0; channel < shape.channels; ++channel) {
    const auto input_at = [&](int x, int y) {
      return input.row<Sample>(y)[x * shape.channels + channel];
    };
    for (int y = 0; y < resize.between_height; ++y) {
      check_cancellation();
      for (int x = 0; x < resize.between_width; ++x) {
        between_at(x, y) = resize.pass(true, x, y, input_at);
      }
    }
    for (int y = 0; y < shape.height; ++y) {
      check_cancellation();
      for (int x = 0; x < shape.width; ++x) {
        result.row<Sample>(y)[x * shape.channels + channel] =
            resize.result<Sample>(resize.pass(false, x, y, between_at));
      }
    }
  }
  return result;
}

Outcome crop(const StepContext& context) {
  const int left = context.step.arguments.integer("x");
  const int top = context.step.arguments.integer("y");
  return {through_samples(context.input(), [&](const Image& input) {
    Image result(context.step.shape.with(input.type()));
    const std::size_t row_bytes = result.shape().row_bytes();
    for (int y = 0; y < result.height(); ++y) {
      std::memcpy(result.row<char>(y),
                  input.row<char>(top + y) + left * (row_bytes / result.width()), row_bytes);
    }
    return result;
  })};
}

Outcome resize(const StepContext& context) {
  return {with_sample_type(context.input().type(), [&]<class Sample>(Sample) {
    return resized<Sample>(context.input(), context.step.shape);
  })};
}

Scratch crop_scratch(const Step& step) {
  return {step.shape.type == Type::kMask ? 2 * unpacked_bytes(step.input_shape()) : 0};
}

Scratch resize_scratch(const Step& step) {
  const Resize plan(step.input_shape(), step.shape);
  return {8.0 * plan.between_width * plan.between_height};
}

}  // namespace

std::vector<StepEntry> steps_in_geometry() {
  return {{"crop", crop, crop_scratch}, {"resize", resize, resize_scratch}};
}

}  // namespace cytomill::reference

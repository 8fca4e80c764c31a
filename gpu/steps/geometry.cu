// crop and resize.

#include <cstdint>
#include <utility>

#include "core/math/resize.h"
#include "gpu/kernels/integer_resize.h"
#include "gpu/kernels/launch.cuh"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

// A thread makes one word.
__global__ void crop_mask(Grid grid, MaskRows from, int left, int top, MaskRows to) {
  int word = 0;
  int y = 0;
  if (!grid.locate(word, y)) return;
  const auto read = [&](std::size_t index) {
    return index < from.stride ? from[top + y][index] : 0;
  };
  const int first = left / 32 + word;
  const int kept = clamped(to.width - 32 * word, 0, 32);
  to[y][word] = __funnelshift_r(read(first), read(first + 1), left % 32) &
                static_cast<std::uint32_t>((std::uint64_t{1} << kept) - 1);
}

// A thread makes one sample. The first pass gives doubles, and the second takes them.
template <bool kIsFirst, class In, class Out>
__global__ void resize_axis(Grid grid, Resize resize, int channels, Rows<In> input,
                            Rows<Out> output) {
  int column = 0;
  int y = 0;
  if (!grid.locate(column, y)) return;
  const int channel = column % channels;
  const double sum = resize.pass(kIsFirst, column / channels, y, [&](int x, int row) {
    return input[row][x * channels + channel];
  });
  if constexpr (kIsFirst) {
    output[y][column] = sum;
  } else {
    output[y][column] = resize.result<Out>(sum);
  }
}

// Both passes at once, with the same sums.
template <class Sample>
__global__ void resize_both(Grid grid, Resize resize, int channels, Rows<Sample> input,
                            Rows<Sample> output) {
  int column = 0;
  int y = 0;
  if (!grid.locate(column, y)) return;
  const int channel = column % channels;
  const auto sample = [&](int x, int row) { return input[row][x * channels + channel]; };
  const auto between = [&](int x, int row) { return resize.pass(true, x, row, sample); };
  output[y][column] = resize.result<Sample>(resize.pass(false, column / channels, y, between));
}

StageResult crop(const StepContext& context) {
  const int left = context.step.arguments.integer("x");
  const int top = context.step.arguments.integer("y");
  const Shape& shape = context.step.shape;
  DeviceImagePtr result = context.stream.allocate(shape);
  if (shape.type == Type::kMask) {
    launch(context.stream, crop_mask, Grid(shape.stride() / 4, shape.height),
           context.input.rows<std::uint32_t>(), left, top, result->rows<std::uint32_t>());
  } else {
    const std::byte* corner =
        context.input.rows<std::byte>()[top] + left * (shape.row_bytes() / shape.width);
    context.stream.copy({result->buffer.as<void>(), corner, shape.row_bytes(),
                         static_cast<std::size_t>(shape.height), shape.stride(),
                         context.input.shape.stride()});
  }
  return {std::move(result)};
}

StageResult resize(const StepContext& context) {
  const Shape& shape = context.step.shape;
  const Resize plan(context.input.shape, shape);
  DeviceImagePtr result = context.stream.allocate(shape);
  if (try_resizing_integers(context.stream, plan, context.input, *result))
    return {std::move(result)};
  const Grid samples(shape.width * shape.channels, shape.height);
  // Past this, too few threads would each read too much.
  constexpr int kMostShrinking = 16;
  if (plan.across.from <= kMostShrinking * plan.across.to &&
      plan.down.from <= kMostShrinking * plan.down.to) {
    with_sample_type(shape.type, [&]<class Sample>(Sample) {
      launch(context.stream, resize_both<Sample>, samples, plan, shape.channels,
             context.input.rows<Sample>(), result->rows<Sample>());
    });
    return {std::move(result)};
  }
  const std::size_t stride = static_cast<std::size_t>(plan.between_width) * shape.channels;
  const DeviceBuffer scratch =
      context.stream.allocate(stride * plan.between_height * sizeof(double));
  const Rows<double> between{scratch.as<double>(), stride, plan.between_width, plan.between_height};
  with_sample_type(shape.type, [&]<class Sample>(Sample) {
    launch(context.stream, resize_axis<true, Sample, double>, Grid(stride, between.height), plan,
           shape.channels, context.input.rows<Sample>(), between);
    launch(context.stream, resize_axis<false, double, Sample>, samples, plan, shape.channels,
           between, result->rows<Sample>());
  });
  return {std::move(result)};
}

Scratch resize_scratch(const Step& step) {
  const Resize plan(step.input_shape(), step.shape);
  return {8.0 * plan.between_width * plan.between_height * step.shape.channels};
}

}  // namespace

std::vector<StepEntry> steps_in_geometry() {
  return {{"crop", crop, Fuses::kNone}, {"resize", resize, Fuses::kNone, resize_scratch}};
}

}  // namespace cytomill::gpu

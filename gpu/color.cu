#include "core/pixel_math.h"
#include "gpu/launch.cuh"
#include "gpu/steps.h"

namespace cytomill::gpu {
namespace {

// A thread writes 16 bytes, from three times as many.
template <class Sample>
__global__ void rgb_to_gray(Grid grid, Rows<const Sample> rgb, Rows<Sample> gray) {
  constexpr int kCount = 16 / sizeof(Sample);
  int group = 0;
  int y = 0;
  if (!grid.locate(group, y)) return;
  Pack<Sample, kCount> packs[3] = {};
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    const int index = 3 * group + i;
    if (index * kCount < 3 * rgb.width) packs[i] = load_pack<kCount>(rgb[y], index);
  }
  const auto sample = [&](int i) { return packs[i / kCount].samples[i % kCount]; };
  Pack<Sample, kCount> result;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    result.samples[i] = luma(sample(3 * i), sample(3 * i + 1), sample(3 * i + 2));
  }
  store_pack(gray[y], group, result);
}

}  // namespace

StageResult gray(const Call& call) {
  const DeviceImage& input = call.input();
  DeviceImagePtr result = call.stream.allocate(call.step().shape);
  const Shape& shape = result->shape;
  if (input.shape.channels == 1) {
    check(cudaMemcpyAsync(result->buffer.as<void>(), input.buffer.as<void>(), shape.bytes(),
                          cudaMemcpyDeviceToDevice, call.stream.get()),
          "copying an image");
  } else {
    with_sample_type(shape.type, [&]<class Sample>(Sample) {
      launch(call.stream, rgb_to_gray<Sample>, Grid(shape.stride() / 16, shape.height),
             input.rows<const Sample>(), result->rows<Sample>());
    });
  }
  return {std::move(result)};
}

}  // namespace cytomill::gpu

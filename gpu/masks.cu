#include <cstdint>

#include "gpu/launch.cuh"
#include "gpu/steps.h"

namespace cytomill::gpu {
namespace {

// A thread turns half a word into 16 pixels.
__global__ void unpack_mask(Grid grid, MaskRows mask, Rows<std::uint8_t> image) {
  int group = 0;
  int y = 0;
  if (!grid.locate(group, y)) return;
  const std::uint32_t bits = mask[y][group / 2] >> (group % 2 * 16);
  Pack<std::uint8_t, 16> pixels;
#pragma unroll
  for (int i = 0; i < 16; ++i) pixels.samples[i] = ((bits >> i) & 1U) != 0 ? 255 : 0;
  store_pack(image[y], group, pixels);
}

// A thread makes one word.
template <class Sample>
__global__ void pack_mask(Grid grid, Rows<const Sample> image, MaskRows mask) {
  constexpr int kCount = 16 / sizeof(Sample);
  int word = 0;
  int y = 0;
  if (!grid.locate(word, y)) return;
  std::uint32_t bits = 0;
  for (int bit = 0, x = word * 32; bit < 32 && x < image.width; bit += kCount, x += kCount) {
    const auto pixels = load_pack<kCount>(image[y], x / kCount);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (x + i < image.width && pixels.samples[i] != 0) bits |= 1U << (bit + i);
    }
  }
  mask[y][word] = bits;
}

}  // namespace

DeviceImagePtr convert(Stream& stream, const DeviceImage& from, Type to) {
  DeviceImagePtr result = stream.allocate(from.shape.plane(to));
  const Shape& shape = result->shape;
  const auto pack = [&]<class Sample>(Sample) {
    launch(stream, pack_mask<Sample>, Grid(shape.stride() / 4, shape.height),
           from.rows<const Sample>(), result->rows<std::uint32_t>());
  };
  if (to == Type::kU8) {
    launch(stream, unpack_mask, Grid(shape.stride() / 16, shape.height), from.rows<std::uint32_t>(),
           result->rows<std::uint8_t>());
  } else if (from.shape.type == Type::kLabels) {
    pack(std::uint32_t{});
  } else {
    with_sample_type(from.shape.type, pack);
  }
  return result;
}

}  // namespace cytomill::gpu

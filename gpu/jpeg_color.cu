#include "gpu/jpeg_color.h"

#include "core/orientation.h"
#include "core/pixel_math.h"
#include "gpu/launch.cuh"

namespace cytomill::gpu {
namespace {

constexpr int kGroup = 4;  // Pixels a thread: a whole number of words, in grey and in RGB.

// The other sample that a pixel at half resolution leans towards.
__device__ int farther(int position, int samples) {
  return replicate(position / 2 + (position % 2 == 0 ? -1 : 1), samples);
}

// The triangle filter: 3/4 of the nearer sample and 1/4 of the farther, on each halved axis. The
// rounding alternates from pixel to pixel, so that it has no bias.
__device__ int upsample(Rows<std::uint8_t> plane, Subsampling subsampling, Point at) {
  if (subsampling.y == 1) {
    const std::uint8_t* row = plane[at.y];
    if (subsampling.x == 1) return row[at.x];
    return (3 * row[at.x / 2] + row[farther(at.x, plane.width)] + 1 + at.x % 2) >> 2;
  }
  const std::uint8_t* near_row = plane[at.y / 2];
  const std::uint8_t* far_row = plane[farther(at.y, plane.height)];
  const auto column = [&](int x) { return 3 * near_row[x] + far_row[x]; };
  if (subsampling.x == 1) return (column(at.x) + 1 + at.y % 2) >> 2;
  return (3 * column(at.x / 2) + column(farther(at.x, plane.width)) + 8 - at.x % 2) >> 4;
}

// Adds a colour difference that has 16 fraction bits.
__device__ std::uint8_t shifted(int luma, int difference) {
  return static_cast<std::uint8_t>(replicate(luma + ((difference + (1 << 15)) >> 16), 256));
}

template <int kChannels>
__global__ void assemble(Grid grid, JpegPlanes planes, int orientation, Rows<std::uint8_t> image) {
  int group = 0;
  int y = 0;
  if (!grid.locate(group, y)) return;
  Pack<std::uint8_t, kGroup> words[kChannels];
  const auto put = [&](int i, std::uint8_t value) {
    words[i / kGroup].samples[i % kGroup] = value;
  };
#pragma unroll
  for (int i = 0; i < kGroup; ++i) {
    const Point at = stored_position({replicate(group * kGroup + i, image.width), y}, orientation,
                                     planes.luma.width, planes.luma.height);
    const std::uint8_t luma = planes.luma[at.y][at.x];
    if constexpr (kChannels == 1) {
      put(i, luma);
    } else {
      const int blue = upsample(planes.blue, planes.subsampling, at) - 128;
      const int red = upsample(planes.red, planes.subsampling, at) - 128;
      put(3 * i, shifted(luma, 91881 * red));                      // 1.40200
      put(3 * i + 1, shifted(luma, -22554 * blue - 46802 * red));  // 0.34414 and 0.71414
      put(3 * i + 2, shifted(luma, 116130 * blue));                // 1.77200
    }
  }
#pragma unroll
  for (int i = 0; i < kChannels; ++i) {
    const int word = group * kChannels + i;
    if (word * kGroup < image.width * kChannels) store_pack(image[y], word, words[i]);
  }
}

}  // namespace

void planes_to_image(const Stream& stream, const JpegPlanes& planes, int orientation,
                     const DeviceImage& image) {
  const Shape& shape = image.shape;
  launch(stream, shape.channels == 1 ? assemble<1> : assemble<3>,
         Grid(divide_up(shape.width, kGroup), shape.height), planes, orientation,
         image.rows<std::uint8_t>());
}

}  // namespace cytomill::gpu

// Chroma upsampling and colour conversion, in libjpeg-turbo's integer arithmetic.

#include "gpu/codec/jpeg_color.h"

#include "core/image/orientation.h"
#include "core/math/pixel.h"
#include "gpu/kernels/launch.cuh"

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

struct Color {
  std::uint8_t samples[3];
};

template <int kChannels>
__device__ Color color_at(const JpegPlanes& planes, Point at) {
  const std::uint8_t luma = planes.luma[at];
  if constexpr (kChannels == 1) return {{luma}};
  const int blue = upsample(planes.blue, planes.subsampling, at) - 128;
  const int red = upsample(planes.red, planes.subsampling, at) - 128;
  return {{shifted(luma, 91881 * red),                  // 1.40200
           shifted(luma, -22554 * blue - 46802 * red),  // 0.34414 and 0.71414
           shifted(luma, 116130 * blue)}};              // 1.77200
}

struct WholeFile {
  JpegPlanes planes;
  int orientation;

  template <int kChannels>
  [[nodiscard]] __device__ Color at(Point p) const {
    return color_at<kChannels>(
        planes, stored_position(p, orientation, planes.luma.width, planes.luma.height));
  }
};

struct Tiles {
  const JpegPlanes* cells;
  int columns;
  int width;  // Of a tile.
  int height;
  Point corner;
  bool is_rgb;

  template <int kChannels>
  [[nodiscard]] __device__ Color at(Point p) const {
    const auto x = static_cast<unsigned>(p.x + corner.x);
    const auto y = static_cast<unsigned>(p.y + corner.y);
    const JpegPlanes& planes = cells[y / height * columns + x / width];
    if (planes.luma.first == nullptr) return kChannels == 3 ? Color{{255, 255, 255}} : Color{};
    const Point inside = {static_cast<int>(x % width), static_cast<int>(y % height)};
    if (is_rgb) return {{planes.luma[inside], planes.blue[inside], planes.red[inside]}};
    return color_at<kChannels>(planes, inside);
  }
};

template <int kChannels, class Picture>
__global__ void assemble(Grid grid, const __grid_constant__ Picture picture,
                         Rows<std::uint8_t> image) {
  int group = 0;
  int y = 0;
  if (!grid.locate(group, y)) return;
  Pack<std::uint8_t, kGroup> words[kChannels];
#pragma unroll
  for (int i = 0; i < kGroup; ++i) {
    const Color color =
        picture.template at<kChannels>({replicate(group * kGroup + i, image.width), y});
#pragma unroll
    for (int channel = 0; channel < kChannels; ++channel) {
      const int place = i * kChannels + channel;
      words[place / kGroup].samples[place % kGroup] = color.samples[channel];
    }
  }
#pragma unroll
  for (int i = 0; i < kChannels; ++i) {
    const int word = group * kChannels + i;
    if (word * kGroup < image.width * kChannels) store_pack(image[y], word, words[i]);
  }
}

template <class Picture>
void draw(const Stream& stream, const Picture& picture, const DeviceImage& image) {
  const Shape& shape = image.shape;
  launch(stream, shape.channels == 1 ? assemble<1, Picture> : assemble<3, Picture>,
         Grid(divide_up(shape.width, kGroup), shape.height), picture, image.rows<std::uint8_t>());
}

}  // namespace

void planes_to_image(const Stream& stream, const JpegPlanes& planes, int orientation,
                     const DeviceImage& image) {
  draw(stream, WholeFile{planes, orientation}, image);
}

void tiles_to_image(Stream& stream, const Mosaic& mosaic, std::span<const JpegPlanes> cells,
                    const DeviceImage& image) {
  const DeviceBuffer table = stream.upload(std::as_bytes(cells));
  const Shape& tile = mosaic.tiling.tile;
  draw(stream,
       Tiles{table.as<JpegPlanes>(), mosaic.columns, tile.width, tile.height, mosaic.area.corner(),
             mosaic.tiling.is_rgb},
       image);
}

}  // namespace cytomill::gpu

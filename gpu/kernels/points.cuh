#pragma once

// The device side of a PointRun. A thread takes four pixels at a time.

#include <cstdint>

#include "gpu/kernels/filtering/tile_layout.h"
#include "gpu/kernels/launch.cuh"
#include "gpu/kernels/points.h"

namespace cytomill::gpu {

inline constexpr int kQuad = 4;
using Quad = Pixel[kQuad];

// A part of an image that a block works on. Its rows may lie outside the image, which is then read
// through `border`.
struct Region {
  int left;  // A multiple of kQuad.
  int top;
  int width;
  int height;
  Border border;
};

template <class Sample>
__device__ void load_samples(const Raster& from, int x, int y, Quad& quad) {
  const Sample* row = from.row<Sample>(y);
  const int group = (x - from.left) / kQuad;
  if (from.channels == 1) {
    const auto pack = load_pack<kQuad>(row, group);
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      const auto sample = static_cast<float>(pack.samples[i]);
      quad[i] = {{sample, sample, sample}};
    }
    return;
  }
#pragma unroll
  for (int part = 0; part < 3; ++part) {
    if (3 * x + part * kQuad >= 3 * from.width) continue;
    const auto pack = load_pack<kQuad>(row, 3 * group + part);
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      const int index = part * kQuad + i;
      quad[index / 3].samples[index % 3] = static_cast<float>(pack.samples[i]);
    }
  }
}

__device__ inline void load_quad(const Raster& from, int x, int y, Quad& quad) {
  switch (from.type) {
    case Type::kU8: load_samples<std::uint8_t>(from, x, y, quad); break;
    case Type::kU16: load_samples<std::uint16_t>(from, x, y, quad); break;
    case Type::kF32: load_samples<float>(from, x, y, quad); break;
    case Type::kLabels: load_samples<std::uint32_t>(from, x, y, quad); break;
    default: const std::uint32_t bits = from.row<std::uint32_t>(y)[x / 32] >> x % 32;
#pragma unroll
      for (int i = 0; i < kQuad; ++i) {
        const float sample = (bits >> i & 1U) != 0 ? kSet : 0;
        quad[i] = {{sample, sample, sample}};
      }
  }
}

template <class Sample>
__device__ void store_samples(const Quad& quad, int x, int y, const Raster& to) {
  auto* row = to.row<Sample>(y);
  const int group = (x - to.left) / kQuad;
  Pack<Sample, kQuad> pack;
  if (to.channels == 1) {
#pragma unroll
    for (int i = 0; i < kQuad; ++i) pack.samples[i] = static_cast<Sample>(quad[i].samples[0]);
    store_pack(row, group, pack);
    return;
  }
#pragma unroll
  for (int part = 0; part < 3; ++part) {
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      const int index = part * kQuad + i;
      pack.samples[i] = static_cast<Sample>(quad[index / 3].samples[index % 3]);
    }
    if (3 * x + part * kQuad < 3 * to.width) store_pack(row, 3 * group + part, pack);
  }
}

// Stores four pixels from each thread as bits of a mask. A whole warp must call it, on one row of a
// tile; eight threads make a word.
__device__ inline void store_bits(const Quad& quad, int x, int y, const Raster& to) {
  std::uint32_t bits = 0;
#pragma unroll
  for (int i = 0; i < kQuad; ++i) {
    if (x + i < to.width && quad[i].samples[0] != 0) bits |= 1U << (x + i) % 32;
  }
  for (int distance = 1; distance < 32 / kQuad; distance *= 2) {
    bits |= __shfl_xor_sync(kWholeWarp, bits, distance);
  }
  if (x % 32 == 0) to.row<std::uint32_t>(y)[x / 32] = bits;
}

__device__ inline void apply_run(const PointRun& run, int x, int y, Quad& quad) {
  for (int i = 0; i < run.count; ++i) {
    const FusedOp& op = run.ops[i];
    Quad others = {};
    if (op.other.first != nullptr) load_quad(op.other, x, y, others);
    PointBatch<kQuad>::apply(op.point, op.measured != nullptr ? *op.measured : op.point.constants,
                             quad, others);
  }
}

// Applies a run of point steps to a region. A whole block must call it. If `to` is a mask, the
// region must be as wide as a tile. It is not inlined, so that a kernel which calls it twice holds
// its code once.
__device__ __noinline__ inline void map_region(const PointRun& run, Raster from, Raster to,
                                               Region region) {
  const int quads = region.width / kQuad;
  for (int item = static_cast<int>(threadIdx.x); item < quads * region.height;
       item += kTileThreads) {
    const int x = region.left + item % quads * kQuad;
    const int y = region.top + item / quads;
    const bool inside = x >= 0 && x < from.width;
    Quad quad = {};
    if (inside) {
      const int source_y = fold(y, from.height, region.border);
      load_quad(from, x, source_y, quad);
      apply_run(run, x, source_y, quad);
    }
    if (to.type == Type::kMask) store_bits(quad, x, y, to);
    if (!inside) continue;
    if (to.type == Type::kU8) store_samples<std::uint8_t>(quad, x, y, to);
    if (to.type == Type::kU16) store_samples<std::uint16_t>(quad, x, y, to);
    if (to.type == Type::kF32) store_samples<float>(quad, x, y, to);
  }
}

// byte_points.cu: a quicker way for some runs on u8 images. False if it does not suit.
bool map_bytes(const Stream& stream, const DeviceImage& input, const PointRun& run,
               const DeviceImage& result);

// byte_lab.cu: the same for u8 RGB to Lab, or to one of its channels.
bool map_bytes_to_lab(const Stream& stream, const DeviceImage& input, const PointRun& run,
                      const DeviceImage& result);

// This block's tile, cut off at the image's last row.
__device__ inline Region tile_of_block(const Raster& image, int tile_rows) {
  const unsigned across = (image.width + kTileWidth - 1) / kTileWidth;
  const unsigned tile = blockIdx.x;
  const int top = static_cast<int>(tile / across) * tile_rows;
  return {static_cast<int>(tile % across) * kTileWidth, top, kTileWidth,
          lesser(tile_rows, image.height - top), Border::kReplicate};
}

}  // namespace cytomill::gpu

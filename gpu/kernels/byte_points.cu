// The commonest point steps on u8 images, 16 pixels a thread. A grey one has only 256 levels, so
// any run of steps on it alone is a table.

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "gpu/kernels/for_each.cuh"
#include "gpu/kernels/points.cuh"
#include "gpu/kernels/reduction.cuh"

namespace cytomill::gpu {
namespace {

constexpr int kPixels = 16;
using Bytes = Pack<std::uint8_t, kPixels>;

// A block has a thread for each level.
static_assert(kReductionThreads == 256);

template <bool kToMask>
__global__ void look_up(Grid packs, const __grid_constant__ PointRun run,
                        Rows<const std::uint8_t> from, Rows<std::uint8_t> to) {
  __shared__ std::uint8_t table[kReductionThreads];
  const auto level = static_cast<float>(threadIdx.x);
  Pixel pixel[1] = {{{level, level, level}}};
  for (int i = 0; i < run.count; ++i) {
    const FusedOp& op = run.ops[i];
    PointBatch<1>::apply(op.point, op.measured != nullptr ? *op.measured : op.point.constants,
                         pixel, {});
  }
  using Entry = std::conditional_t<kToMask, bool, std::uint8_t>;
  table[threadIdx.x] = static_cast<std::uint8_t>(static_cast<Entry>(pixel[0].samples[0]));
  __syncthreads();

  for_each_item(packs, [&](int index, int y) {
    const int inside = from.width - index * kPixels;
    Bytes pack = inside > 0 ? load_pack<kPixels>(from[y], index) : Bytes{};
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < kPixels; ++i) {
      pack.samples[i] = table[pack.samples[i]];
      bits |= pack.samples[i] << i;
    }
    if constexpr (kToMask) {
      reinterpret_cast<std::uint16_t*>(to[y])[index] = bits & ~(~0U << clamped(inside, 0, kPixels));
    } else {
      store_pack(to[y], index, pack);
    }
  });
}

}  // namespace

bool map_bytes(const Stream& stream, const DeviceImage& input, const PointRun& run,
               const DeviceImage& result) {
  const Shape& shape = result.shape;
  if (input.shape.type != Type::kU8 || shape.channels != 1) return false;
  const auto from = input.rows<const std::uint8_t>();
  const auto to = result.rows<std::uint8_t>();
  if (input.shape.channels == 3) {
    if (run.count != 1 || run.ops[0].point.kind != PointOp::Kind::kGray) return false;
    each_point(stream, Grid(to.stride / kPixels, to.height), [from, to] __device__(Point at) {
      Bytes parts[3] = {};
#pragma unroll
      for (int i = 0; i < 3; ++i) {
        const int index = 3 * at.x + i;
        if (index * kPixels < 3 * from.width) parts[i] = load_pack<kPixels>(from[at.y], index);
      }
      const auto sample = [&](int i) { return parts[i / kPixels].samples[i % kPixels]; };
      Bytes pack;
#pragma unroll
      for (int i = 0; i < kPixels; ++i) {
        pack.samples[i] = luma(sample(3 * i), sample(3 * i + 1), sample(3 * i + 2));
      }
      store_pack(to[at.y], at.x, pack);
    });
    return true;
  }
  const bool to_mask = shape.type == Type::kMask;
  const auto is_alone = [](const FusedOp& op) { return op.other.first == nullptr; };
  if ((!to_mask && shape.type != Type::kU8) ||
      !std::all_of(run.ops, run.ops + run.count, is_alone)) {
    return false;
  }
  const Grid packs(to.stride / (to_mask ? kPixels / 8 : kPixels), to.height);
  launch(stream, to_mask ? look_up<true> : look_up<false>,
         reduction_blocks(std::size_t{packs.columns} * packs.rows), kReductionThreads, packs, run,
         from, to);
  return true;
}

}  // namespace cytomill::gpu

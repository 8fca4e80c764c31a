#include "gpu/kernels/integer_resize.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "core/math/divisor.h"
#include "core/math/footprint.h"
#include "gpu/kernels/launch.cuh"

namespace cytomill::gpu {
namespace {

// Shrinks a grey u8 image by the same power of two each way. A thread reads 16 pixels from each of
// kFactor rows. The sums are small and the divisor is a power of two, so floats are exact.
template <int kFactor>
__global__ void shrink_bytes(Grid grid, float nudge, Rows<const std::uint8_t> input,
                             Rows<std::uint8_t> output) {
  constexpr int kResults = 16 / kFactor;
  int index = 0;
  int y = 0;
  if (!grid.locate(index, y)) return;
  Pack<std::uint32_t, 4> rows[kFactor];
#pragma unroll
  for (int row = 0; row < kFactor; ++row) {
    rows[row] =
        load_pack<4>(reinterpret_cast<const std::uint32_t*>(input[kFactor * y + row]), index);
  }
  Pack<std::uint8_t, kResults> results;
#pragma unroll
  for (int i = 0; i < kResults; ++i) {
    constexpr std::uint32_t kOnes = kFactor == 2 ? 0x0101 : 0x01010101;
    std::uint32_t sum = 0;
#pragma unroll
    for (int byte = i * kFactor; byte < (i + 1) * kFactor; byte += 4) {
#pragma unroll
      for (const auto& row : rows)
        sum = __dp4a(row.samples[byte / 4], kOnes << 8 * (byte % 4), sum);
    }
    const float mean = static_cast<float>(sum) * (1.0F / (kFactor * kFactor)) + nudge;
    results.samples[i] = static_cast<std::uint8_t>(__float_as_uint(mean + 0x1p23F));
  }
  store_pack(output[y], index, results);
}

// False if the resizing is not one that shrink_bytes does.
template <int kFactor>
bool try_shrinking_bytes(const Stream& stream, const Resize& plan, const DeviceImage& input,
                         const DeviceImage& result) {
  const Shape& to = result.shape;
  if (input.shape != Shape{Type::kU8, kFactor * to.width, kFactor * to.height, 1}) return false;
  launch(stream, shrink_bytes<kFactor>, Grid(input.shape.stride() / 16, to.height),
         static_cast<float>(plan.nudge), input.rows<const std::uint8_t>(),
         result.rows<std::uint8_t>());
  return true;
}

// A block makes a tile of the result. First each warp adds up the input rows under one of the
// tile's rows, into a span in shared memory. Then each thread adds up the spans across, for one of
// the tile's columns.
constexpr int kTileRows = 8;
constexpr int kTileThreads = kTileRows * kWarpSize;
constexpr int kPackSamples = 4;
constexpr int kLanePacks = 4;
constexpr int kSpanSamples = kWarpSize * kLanePacks * kPackSamples;  // Of an input row, at most.

template <class Sample>
struct ResizeJob {
  Resize plan;
  Divisor total_weight;
  int channels;
  int tile_width;
  Rows<const Sample> input;
  Rows<Sample> output;

  // Adds up the rows of the result's row y, from `first_pack` to `last_pack`.
  __device__ void sum_down(int y, int first_pack, int last_pack, std::uint32_t* span) const {
    const Footprint rows(plan.down, y);
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    Pack<std::uint32_t, kPackSamples> sums[kLanePacks]{};
    const auto add = [&](int row, std::uint32_t weight) {
#pragma unroll
      for (int i = 0; i < kLanePacks; ++i) {
        const int index = min(first_pack + i * kWarpSize + lane, last_pack);
        const auto pack = load_pack<kPackSamples>(input[row], index);
#pragma unroll
        for (int k = 0; k < kPackSamples; ++k) sums[i].samples[k] += weight * pack.samples[k];
      }
    };
    add(rows.first, rows.first_weight);
    add(rows.last, rows.last_weight);
#pragma unroll 2
    for (int row = rows.first + 1; row < rows.last; ++row) add(row, plan.down.to);
#pragma unroll
    for (int i = 0; i < kLanePacks; ++i) store_pack(span, i * kWarpSize + lane, sums[i]);
  }

  // Makes one sample in each of the tile's rows. `spans` start at the input's sample `origin`.
  __device__ void sum_across(int column, int top, int origin,
                             const std::uint32_t (&spans)[kTileRows][kSpanSamples]) const {
    const int x = channels == 1 ? column : column / 3;
    const Footprint columns(plan.across, x);
    const int first = (columns.first - x) * channels + column - origin;
    const int last = first + (columns.last - columns.first) * channels;
    std::uint64_t sums[kTileRows]{};
    const auto add = [&](int place, std::uint32_t weight) {
#pragma unroll
      for (int row = 0; row < kTileRows; ++row)
        sums[row] += std::uint64_t{weight} * spans[row][place];
    };
    add(first, columns.first_weight);
    add(last, columns.last_weight);
    for (int place = first + channels; place < last; place += channels) add(place, plan.across.to);
#pragma unroll
    for (int row = 0; row < kTileRows; ++row) {
      const double mean = total_weight.divide(static_cast<double>(sums[row])) + plan.nudge;
      if (top + row < output.height) output[top + row][column] = nearest_int(mean);
    }
  }
};

template <class Sample>
__global__ void __launch_bounds__(kTileThreads)
    resize_tiles(const __grid_constant__ ResizeJob<Sample> job) {
  __shared__ alignas(16) std::uint32_t spans[kTileRows][kSpanSamples];
  const unsigned tiles_across = (job.output.width + job.tile_width - 1) / job.tile_width;
  const int left = static_cast<int>(blockIdx.x % tiles_across) * job.tile_width;
  const int top = static_cast<int>(blockIdx.x / tiles_across) * kTileRows;
  const int right = min(left + job.tile_width, job.output.width);
  const int first_pack = Footprint(job.plan.across, left).first * job.channels / kPackSamples;
  const int end = (Footprint(job.plan.across, right - 1).last + 1) * job.channels;
  const int warp = static_cast<int>(threadIdx.x / kWarpSize);
  job.sum_down(min(top + warp, job.output.height - 1), first_pack, (end - 1) / kPackSamples,
               spans[warp]);
  __syncthreads();
  for (int column = left * job.channels + static_cast<int>(threadIdx.x);
       column < right * job.channels; column += kTileThreads) {
    job.sum_across(column, top, first_pack * kPackSamples, spans);
  }
}

template <class Sample>
bool try_resizing_tiles(const Stream& stream, const Resize& plan, const DeviceImage& input,
                        const DeviceImage& result) {
  // Past this, too few warps would each read too much.
  constexpr int kMostShrinking = 64;
  constexpr double kTop = std::numeric_limits<Sample>::max();
  constexpr double kMostExact = 0x1p53;
  if (plan.across.from > kMostShrinking * plan.across.to ||
      plan.down.from > kMostShrinking * plan.down.to ||
      kTop * plan.down.total_weight() > UINT32_MAX || kTop * plan.total_weight > kMostExact) {
    return false;
  }
  // A span starts with a whole pack, and has up to two pixels beyond the tile's share of the row.
  const Shape& shape = result.shape;
  const int span_pixels = (kSpanSamples - (kPackSamples - 1)) / shape.channels - 2;
  constexpr int kWidestTile = 1024;
  const int tile_width = static_cast<int>(
      std::min<std::int64_t>(span_pixels * plan.across.to / plan.across.from, kWidestTile));
  const std::size_t blocks =
      std::size_t{1} * divide_up(shape.width, tile_width) * divide_up(shape.height, kTileRows);
  launch(stream, resize_tiles<Sample>, blocks, kTileThreads,
         ResizeJob<Sample>{plan, Divisor(plan.total_weight), shape.channels, tile_width,
                           input.rows<const Sample>(), result.rows<Sample>()});
  return true;
}

}  // namespace

bool try_resizing_integers(const Stream& stream, const Resize& plan, const DeviceImage& input,
                           const DeviceImage& result) {
  switch (input.shape.type) {
    case Type::kU8:
      return try_shrinking_bytes<2>(stream, plan, input, result) ||
             try_shrinking_bytes<4>(stream, plan, input, result) ||
             try_shrinking_bytes<8>(stream, plan, input, result) ||
             try_resizing_tiles<std::uint8_t>(stream, plan, input, result);
    case Type::kU16: return try_resizing_tiles<std::uint16_t>(stream, plan, input, result);
    default: return false;
  }
}

}  // namespace cytomill::gpu

// The extreme under a square of middling size, in one kernel. A block goes down the columns from
// the image into shared memory, and along the rows from there.

#include <cstddef>
#include <cstdint>

#include "gpu/kernels/points.cuh"
#include "gpu/shared.h"

namespace cytomill::gpu {
namespace {

constexpr int kRows = kWarpSize;
constexpr int kGroup = 8;
// The cost grows with the radius. Past this, that of sliding.cu is lower.
constexpr int kLongestRadius = 40;

// Of kGroup windows in a row, which all hold the same middle part. The radius is at least half
// that.
template <class Sample, class Read, class Pick>
__device__ void find_extremes(int radius, const Read& at, const Pick& pick,
                              Sample (&results)[kGroup]) {
  Sample running = at(radius);
#pragma unroll 8
  for (int i = kGroup - 1 - radius; i < radius; ++i) running = pick(running, at(i));
  results[kGroup - 1] = running;
#pragma unroll
  for (int i = kGroup - 2; i >= 0; --i) results[i] = pick(results[i + 1], at(i - radius));
#pragma unroll
  for (int i = 1; i < kGroup; ++i) {
    running = pick(running, at(i + radius));
    results[i] = pick(results[i], running);
  }
}

// Each pitch is padded, so that the lanes of a warp, which take a row each, use different banks.
struct SquareLayout {
  int radius;
  int result_pitch;  // In bytes.
  int column_pitch;  // In samples.
  std::size_t bytes;

  SquareLayout(const Shape& shape, int reach) : radius(reach) {
    const int sample_bytes = bits_per_sample(shape.type) / 8;
    result_pitch = kTileWidth * shape.channels * sample_bytes + 16;
    column_pitch = (kTileWidth + 2 * radius) * shape.channels | 1;
    bytes = std::size_t{kRows} * (result_pitch + column_pitch * sample_bytes);
  }
};

template <class Sample, bool kIsLowest>
__global__ void __launch_bounds__(kTileThreads)
    extremes_of_tile(SquareLayout layout, Raster input, Raster output,
                     const __grid_constant__ PointRun after) {
  extern __shared__ uint4 tile_memory[];
  const Region tile = tile_of_block(input, kRows);
  const Raster results{reinterpret_cast<std::byte*>(tile_memory),
                       layout.result_pitch,
                       input.width,
                       input.height,
                       tile.left,
                       tile.top,
                       input.type,
                       input.channels};
  auto* columns = reinterpret_cast<Sample*>(results.first + kRows * layout.result_pitch);
  const auto pick = [](Sample a, Sample b) { return kIsLowest ? lesser(a, b) : greater(a, b); };
  const int channels = input.channels;
  const int radius = layout.radius;
  const int thread = static_cast<int>(threadIdx.x);
  Sample found[kGroup];

  const int places = (kTileWidth + 2 * radius) * channels;
  for (int item = thread; item < places * kRows / kGroup; item += kTileThreads) {
    const int place = item % places;
    const int row = item / places * kGroup;
    const int source =
        replicate(tile.left - radius + place / channels, input.width) * channels + place % channels;
    const auto at = [&](int dy) {
      return __ldg(input.row<Sample>(max(min(tile.top + row + dy, input.height - 1), 0)) + source);
    };
    find_extremes(radius, at, pick, found);
#pragma unroll
    for (int i = 0; i < kGroup; ++i) columns[(row + i) * layout.column_pitch + place] = found[i];
  }
  __syncthreads();

  for (int item = thread; item < kRows * channels * kTileWidth / kGroup; item += kTileThreads) {
    const int row = item % kRows;
    const int group = item / kRows;
    const int first = group / channels * kGroup * channels + group % channels;
    const Sample* line = columns + row * layout.column_pitch + radius * channels + first;
    find_extremes(radius, [&](int dx) { return line[dx * channels]; }, pick, found);
#pragma unroll
    for (int i = 0; i < kGroup; ++i) {
      results.row<Sample>(tile.top + row)[first + i * channels] = found[i];
    }
  }
  __syncthreads();
  map_region(after, results, output, tile);
}

}  // namespace

DeviceImagePtr extreme_in_tiles(Stream& stream, const TilePass& pass, Extreme extreme) {
  const Shape& shape = pass.input.shape;
  if (shape.type == Type::kMask || pass.before.count > 0 || pass.radius < kGroup / 2)
    return nullptr;
  const SquareLayout layout(shape, pass.radius);
  if (pass.radius > kLongestRadius || layout.bytes > kSharedBytes) return nullptr;
  DeviceImagePtr result = stream.allocate(pass.after.result_for(pass.result));
  with_sample_type(shape.type, [&]<class Sample>(Sample) {
    launch_with_shared(stream,
                       extreme == Extreme::kLowest ? extremes_of_tile<Sample, true>
                                                   : extremes_of_tile<Sample, false>,
                       count_tiles(shape, kRows), kTileThreads, layout.bytes, layout,
                       pass.input.raster(), result->raster(), pass.after);
  });
  return result;
}

}  // namespace cytomill::gpu

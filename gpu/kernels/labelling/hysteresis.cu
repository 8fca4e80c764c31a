// Canny's hysteresis, as union-find over runs of weak pixels. Runs with a strong pixel join one
// special root; a run is kept if that is its root.

#include "gpu/kernels/labelling/hysteresis.h"

#include <cstdint>

#include "gpu/kernels/for_each.cuh"
#include "gpu/kernels/labelling/runs.cuh"

namespace cytomill::gpu {
namespace {

// `seeds(word)` gives a word's seeds, and take(word, bits) gets its pixels that are connected to
// any.
template <class Seeds, class Take>
void find_connected(Stream& stream, MaskRows mask, int connectivity, const Seeds& seeds,
                    const Take& take) {
  const JoinedRuns runs(stream, mask, connectivity, seeds);
  each_point(stream, runs.words, [forest = runs.forest, take] __device__(Point at) {
    const Word word = word_at(forest.mask, at);
    std::uint32_t kept = 0;
    for (std::uint32_t rest = word.bits; rest != 0; rest ^= first_run(rest)) {
      if (forest.sets.final_root(word.node(rest)) == kSpecialRoot) kept |= first_run(rest);
    }
    if (word.bits != 0) take(at, kept);
  });
}

// A row of a tile. A warp takes a tile, and each of its lanes takes a row.
using Line = __uint128_t;

constexpr int kLineWords = 4;

__device__ Line& line_of(const MaskRows& mask, Point at) {
  return reinterpret_cast<Line*>(mask[at.y])[at.x];
}

// 0 outside the mask.
__device__ Line read_line(const MaskRows& mask, Point at) {
  return at.y >= 0 && at.y < mask.height ? line_of(mask, at) : 0;
}

__device__ Line widened(Line bits) {
  return bits | bits << 1 | bits >> 1;
}

// For a whole warp. The pixels of `within` that are connected to `reached` inside the tile.
__device__ Line flood(Line reached, Line within) {
  const auto spread = [](unsigned long long half) {
    return Line{half | __shfl_up_sync(kWholeWarp, half, 1) | __shfl_down_sync(kWholeWarp, half, 1)};
  };
  reached &= within;
  for (bool grew = true; __any_sync(kWholeWarp, grew ? 1 : 0) != 0;) {
    Line next = widened(spread(reached >> 64) << 64 | spread(reached)) & within;
    next |= widened(next) & within;
    grew = next != reached;
    reached = next;
  }
  return reached;
}

// Most chains end inside their tile, and whole rows of bits settle those far more cheaply than
// union-find does. What is left in `undecided` may be connected through another tile.
__global__ void settle_tiles(Grid grid, MaskRows candidates, MaskRows strong, MaskRows undecided) {
  Point thread{};
  if (!grid.locate(thread.x, thread.y)) return;
  const int lane = thread.x % kWarpSize;
  const Point at{thread.x / kWarpSize, thread.y * kWarpSize + lane};
  const Line all = read_line(candidates, at);
  Line exits = Line{1} | Line{1} << 127;
  if (lane == 0 || lane == kWarpSize - 1) {
    exits |= widened(read_line(candidates, {at.x, at.y + (lane == 0 ? -1 : 1)}));
  }
  const Line kept = flood(read_line(strong, at), all);
  const Line open = flood(exits, all & ~kept);
  if (at.y >= candidates.height) return;
  line_of(strong, at) = kept;
  line_of(undecided, at) = open;
}

}  // namespace

void keep_connected(Stream& stream, MaskRows candidates, MaskRows seeds) {
  find_connected(
      stream, candidates, 4, [seeds] __device__(Point at) { return seeds[at]; },
      [candidates] __device__(Point at, std::uint32_t kept) { candidates[at] = kept; });
}

void extend_edges(Stream& stream, MaskRows strong, MaskRows candidates) {
  const DeviceImagePtr undecided = stream.allocate(Shape{Type::kMask, strong.width, strong.height});
  const MaskRows weak = undecided->rows<std::uint32_t>();
  launch(stream, settle_tiles,
         Grid(strong.stride / kLineWords * kWarpSize, divide_up(strong.height, kWarpSize)),
         candidates, strong, weak);
  const auto beside_strong = [strong] __device__(Point at) {
    const auto column = [&](int x) -> std::uint32_t {
      if (x < 0 || x >= static_cast<int>(strong.stride)) return 0;
      return strong[max(at.y - 1, 0)][x] | strong[at.y][x] |
             strong[min(at.y + 1, strong.height - 1)][x];
    };
    const std::uint32_t own = column(at.x);
    return own | own << 1 | own >> 1 | column(at.x - 1) >> 31 | column(at.x + 1) << 31;
  };
  find_connected(stream, weak, 8, beside_strong,
                 [strong] __device__(Point at, std::uint32_t kept) { strong[at] |= kept; });
}

}  // namespace cytomill::gpu

// Canny's hysteresis. Floods of whole rows of bits settle most weak pixels, tile by tile. The rest
// go to union-find over runs: those beside a strong pixel join one special root, and a run is kept
// if that is its root.

#include "gpu/kernels/labelling/hysteresis.h"

#include <cstdint>
#include <optional>

#include "gpu/kernels/for_each.cuh"
#include "gpu/kernels/labelling/runs.cuh"

namespace cytomill::gpu {
namespace {

// `seeds(word)` gives a word's seeds, and take(word, bits) gets its pixels that are connected to
// any.
template <class Seeds, class Take>
void find_connected(Stream& stream, MaskRows mask, int connectivity, const Seeds& seeds,
                    const Take& take, Gate gate = {}) {
  const JoinedRuns runs(stream, mask, connectivity, seeds, gate);
  each_point(stream, runs.words, [forest = runs.forest, take, gate] __device__(Point at) {
    if (!gate.is_open()) return;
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

// Shifting a Line would take more instructions than these funnel shifts.
__device__ Line widened(Line bits) {
  const auto words = same_bits<uint4>(bits);
  const auto widen = [](std::uint32_t left, std::uint32_t own, std::uint32_t right) {
    return own | __funnelshift_l(left, own, 1) | __funnelshift_r(own, right, 1);
  };
  return same_bits<Line>(uint4{widen(0, words.x, words.y), widen(words.x, words.y, words.z),
                               widen(words.y, words.z, words.w), widen(words.z, words.w, 0)});
}

// For a whole warp. The pixels of `within` that are connected to `reached` inside the tile.
__device__ Line flood(Line reached, Line within) {
  const auto spread = [](unsigned long long half) {
    return Line{half | __shfl_up_sync(kWholeWarp, half, 1) | __shfl_down_sync(kWholeWarp, half, 1)};
  };
  reached &= within;
  for (bool grew = true; __any_sync(kWholeWarp, grew ? 1 : 0) != 0;) {
    Line next = widened(spread(reached >> 64) << 64 | spread(reached)) & within;
    // The sum's carries run from each reached pixel to the right end of its run.
    next |= within & ~(within + next);
    grew = next != reached;
    reached = next;
  }
  return reached;
}

// Most chains end inside their tile, and whole rows of bits settle those far more cheaply than
// union-find does. What is left in `undecided` may be connected through another tile.
__global__ void settle_tiles(Grid grid, MaskRows candidates, MaskRows strong, MaskRows undecided,
                             Gate gate) {
  Point thread{};
  if (!grid.locate(thread.x, thread.y) || !gate.is_open()) return;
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

// Tiles for following chains from one to the next. Each shares its first and last rows with the
// tiles above and below, and also reads the column on either side.
struct LinkedTiles {
  static constexpr int kStep = kWarpSize - 1;

  MaskRows candidates;
  MaskRows strong;
  int across;
  int down;

  LinkedTiles(MaskRows weak_or_strong, MaskRows strong_so_far)
      : candidates(weak_or_strong),
        strong(strong_so_far),
        across(static_cast<int>(strong.stride) / kLineWords),
        down(divide_up(strong.height, kStep)) {}

  // For a whole warp. Makes every candidate strong that is connected to a strong pixel through this
  // tile, and returns those of the lane's row. Other warps may be doing the same to it. Unless
  // `is_fresh`, it may not see what this kernel has made strong, but it can read from the cache.
  [[nodiscard]] __device__ Line grow(Point tile, bool is_fresh) const {
    const auto read = [is_fresh](const auto* from) { return is_fresh ? __ldcg(from) : *from; };
    const int y = row_in(tile);
    const bool is_inside = y < strong.height;
    std::uint32_t* words = strong[is_inside ? y : 0] + tile.x * kLineWords;
    const auto known = same_bits<Line>(read(reinterpret_cast<const uint4*>(words)));
    const bool left = is_inside && tile.x > 0 && read(words - 1) >> 31 != 0;
    const bool right = is_inside && tile.x + 1 < across && (read(words + kLineWords) & 1U) != 0;
    const Line within = read_line(candidates, {tile.x, y});
    const Line seeds = known | Line{is_within_a_row(left)} | Line{is_within_a_row(right)} << 127;
    const Line grown = flood(seeds, within) & ~known;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const auto half = static_cast<unsigned long long>(grown >> 64 * i);
      if (half != 0) atomicOr(reinterpret_cast<unsigned long long*>(words) + i, half);
    }
    return grown;
  }

  // For a whole warp. Calls visit(tile) for each other tile in which the grown pixels may spread.
  template <class Visit>
  __device__ void each_affected(Point tile, Line grown, const Visit& visit) const {
#pragma unroll
    for (int dx = -1; dx <= 1; ++dx) {
      const bool is_seen = (dx == 0 ? grown : grown & Line{1} << (dx < 0 ? 0 : 127)) != 0;
      const unsigned rows = __ballot_sync(kWholeWarp, is_seen ? 1 : 0);
      const int x = tile.x + dx;
      if (rows == 0 || x < 0 || x >= across) continue;
      if (dx != 0 && has_weak_beside(tile, dx, is_seen)) visit(Point{x, tile.y});
      if ((rows & 1U) != 0 && tile.y > 0) visit(Point{x, tile.y - 1});
      if (rows >> kStep != 0) visit(Point{x, tile.y + 1});
    }
  }

  [[nodiscard]] __device__ static int row_in(Point tile) {
    return tile.y * kStep + static_cast<int>(threadIdx.x % kWarpSize);
  }

  // For a whole warp. Whether this lane or one next to it has the flag.
  [[nodiscard]] __device__ static bool is_within_a_row(bool flag) {
    const unsigned rows = __ballot_sync(kWholeWarp, flag ? 1 : 0);
    return ((rows | rows << 1 | rows >> 1) >> threadIdx.x % kWarpSize & 1U) != 0;
  }

  // For a whole warp. Whether the column just left of a tile, or just right of it, has a weak pixel
  // within a row of a lane that has the flag.
  [[nodiscard]] __device__ bool has_weak_beside(Point tile, int dx, bool flag) const {
    const Point word{tile.x * kLineWords + (dx < 0 ? -1 : kLineWords), row_in(tile)};
    const bool is_near = is_within_a_row(flag) && word.y < strong.height;
    const std::uint32_t weak = is_near ? candidates[word] & ~strong[word] : 0;
    return __any_sync(kWholeWarp, dx < 0 ? weak >> 31 : weak & 1U) != 0;
  }
};

__global__ void grow_tiles(Grid grid, LinkedTiles tiles, std::uint32_t* is_unfinished) {
  Point thread{};
  if (!grid.locate(thread.x, thread.y)) return;
  if (thread.x == 0 && thread.y == 0) *is_unfinished = 0;
  static_cast<void>(tiles.grow({thread.x / kWarpSize, thread.y}, false));
}

// A warp grows its own tile again, and then each tile that reads a pixel which it has made strong,
// and so on. So when all warps end, no strong pixel has a weak neighbour. A chain may wind through
// the whole image, though, so a warp gives up after a few tiles, and sets `is_unfinished`.
__global__ void follow_chains(Grid grid, LinkedTiles tiles, std::uint32_t* is_unfinished) {
  constexpr int kMostTiles = 24;
  static_assert(kMostTiles <= kWarpSize);
  Point thread{};
  if (!grid.locate(thread.x, thread.y)) return;
  // The warp's list of tiles, with one in each lane.
  Point listed{thread.x / kWarpSize, thread.y};
  int count = 1;
  for (int i = 0; i < count && count <= kMostTiles; ++i) {
    const Point tile{__shfl_sync(kWholeWarp, listed.x, i), __shfl_sync(kWholeWarp, listed.y, i)};
    tiles.each_affected(tile, tiles.grow(tile, i > 0), [&](Point next) {
      if (thread.x % kWarpSize == count++) listed = next;
    });
    // Other lanes read the grown pixels next.
    __syncwarp();
  }
  if (count > kMostTiles) *is_unfinished = 1;
}

}  // namespace

void keep_connected(Stream& stream, MaskRows candidates, MaskRows seeds) {
  find_connected(
      stream, candidates, 4, [seeds] __device__(Point at) { return seeds[at]; },
      [candidates] __device__(Point at, std::uint32_t kept) { candidates[at] = kept; });
}

void extend_edges(Stream& stream, MaskRows strong, MaskRows candidates) {
  // Following chains nearly always leaves nothing for union-find to do. On a small image, its two
  // launches save nothing.
  constexpr std::int64_t kLeastPixelsToFollow = 4'000'000;
  // Some warps go on for far longer than others, and a block keeps its place until its last ends.
  constexpr int kFollowThreads = 2 * kWarpSize;
  std::optional<DeviceBuffer> flag;
  Gate gate;
  if (std::int64_t{strong.width} * strong.height >= kLeastPixelsToFollow) {
    auto* is_unfinished = flag.emplace(stream.allocate(sizeof(std::uint32_t))).as<std::uint32_t>();
    const LinkedTiles tiles(candidates, strong);
    const Grid warps(tiles.across * kWarpSize, tiles.down);
    launch(stream, grow_tiles, warps, tiles, is_unfinished);
    launch(stream, follow_chains, Grid(warps.columns, warps.rows, kFollowThreads), tiles,
           is_unfinished);
    gate = {is_unfinished};
  }
  const DeviceImagePtr undecided = stream.allocate(Shape{Type::kMask, strong.width, strong.height});
  const MaskRows weak = undecided->rows<std::uint32_t>();
  launch(stream, settle_tiles,
         Grid(strong.stride / kLineWords * kWarpSize, divide_up(strong.height, kWarpSize)),
         candidates, strong, weak, gate);
  const auto beside_strong = [strong] __device__(Point at) {
    const auto column = [&](int x) -> std::uint32_t {
      if (x < 0 || x >= static_cast<int>(strong.stride)) return 0;
      return strong[max(at.y - 1, 0)][x] | strong[at.y][x] |
             strong[min(at.y + 1, strong.height - 1)][x];
    };
    const std::uint32_t own = column(at.x);
    return own | own << 1 | own >> 1 | column(at.x - 1) >> 31 | column(at.x + 1) << 31;
  };
  find_connected(
      stream, weak, 8, beside_strong,
      [strong] __device__(Point at, std::uint32_t kept) { strong[at] |= kept; }, gate);
}

}  // namespace cytomill::gpu

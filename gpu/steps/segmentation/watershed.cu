// watershed, in three parts: each pixel's water level from Borůvka's flood, its distance from a
// search across each plateau, and its label from following earliest neighbours to a
// marker.

#include <climits>
#include <cstdint>
#include <utility>

#include "gpu/kernels/labelling/boruvka_flood.cuh"
#include "gpu/kernels/labelling/labels.h"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

constexpr std::uint32_t kUnknown = ~0U;

struct FindLevels {
  static constexpr int kConnectivity = 4;

  LabelView markers;
  Rows<std::uint32_t> levels;  // They start as the heights.

  [[nodiscard]] __device__ bool is_source(Point p) const { return markers[p] != 0; }

  __device__ static void inspect(Point, Node) {}

  [[nodiscard]] __device__ Node spill(Point p, Node basin, Saddle saddle) const {
    if (saddle == kNoSaddle) return basin;
    levels[p] = greater(levels[p], static_cast<std::uint32_t>(saddle >> 32));
    return static_cast<Node>(saddle);
  }
};

// kUnknown where the flood does not get.
DeviceImagePtr find_levels(const StepContext& context, const LabelView& markers) {
  const bool invert = context.step.arguments.flag("invert");
  const DeviceImagePtr heights = heights_of(context.stream, context.input, invert);
  DeviceImagePtr result = context.stream.allocate(heights->shape);
  context.stream.copy(
      {result->buffer.as<void>(), heights->buffer.as<void>(), heights->shape.bytes()});
  const Rows<std::uint32_t> levels = result->rows<std::uint32_t>();
  const LabelView mask = mask_of(context);
  const DeviceBuffer memory = boruvka_flood(
      context.stream, mask, heights->rows<const std::uint32_t>(), FindLevels{markers, levels});
  const auto* basins = memory.as<Node>();
  each_pixel(context.stream, result->shape, [=] __device__(Point p) {
    if (mask[p] == 0 || basins[levels.index_of(p) + 1] != kSpecialRoot) levels[p] = kUnknown;
  });
  return result;
}

// Each pixel's distance across its plateau. The search starts breadth first, which gives every
// pixel its true distance at once, but moves only one pixel in a wave. Once it has run for long and
// its waves are small, each of their pixels sends a ray in all four directions instead, so that a
// straight corridor takes one wave. A ray may get somewhere before a shorter path does. So from
// then on, a pixel whose distance falls is queued again, and the search ends with the same
// distances, in no more waves.
struct Plateaus {
  static constexpr std::uint32_t kWavesBeforeRays = 64;
  static constexpr int kRayPixelsInLane = 4;

  LabelView markers;
  Heights levels;
  Rows<std::uint32_t> distances;
  std::uint32_t* last_waves;  // For each pixel, the last wave that it joined since rays began.
  Frontier frontier;

  __device__ void start(Point p) const {
    distances[p] = first_distance(p);
    if (distances[p] == 1) frontier.push(levels.index_of(p));
  }

  __device__ void operator()(const CooperativeGrid& threads) const {
    const std::uint32_t pixels = levels.width * levels.height;
    bool has_sent_rays = false;
    const auto round = [&](std::uint32_t begin, std::uint32_t end, const Frontier& next) {
      constexpr std::uint32_t kThreadsForPixel = 4 * kWarpSize;
      const auto pixel = [&](std::uint32_t i) { return levels.point_of(next.items[i]); };
      if (next.wave >= kWavesBeforeRays && end - begin <= threads.size / kThreadsForPixel) {
        if (!has_sent_rays) threads.share(0, pixels, [&](std::uint32_t i) { last_waves[i] = 0; });
        has_sent_rays = true;
        threads.share(0, (end - begin) * kThreadsForPixel, [&](std::uint32_t i) {
          send_ray(pixel(begin + i / kThreadsForPixel), static_cast<int>(i / kWarpSize % 4), next);
        });
      } else if (has_sent_rays) {
        threads.share(begin, end, [&](std::uint32_t i) { correct_neighbors(pixel(i), next); });
      } else {
        threads.share(begin, end, [&](std::uint32_t i) { spread(pixel(i), next); });
      }
    };
    frontier.run(threads, round, [](std::uint32_t) {});
  }

  [[nodiscard]] __device__ std::uint32_t first_distance(Point p) const {
    if (levels[p] == kUnknown) return kUnknown;
    if (markers[p] != 0) return 0;
    for (int side = 0; side < 4; ++side) {
      const Point q = beside(p, side);
      if (!levels.contains(q)) continue;
      if (levels[q] < levels[p] || (levels[q] == levels[p] && markers[q] != 0)) return 1;
    }
    return kUnknown;
  }

  __device__ void spread(Point p, const Frontier& next) const {
    for (int side = 0; side < 4; ++side) {
      const Point q = beside(p, side);
      if (!levels.contains(q) || levels[q] != levels[p]) continue;
      if (atomicCAS(&distances[q], kUnknown, next.wave + 1) == kUnknown) {
        next.push(levels.index_of(q));
      }
    }
  }

  // A pixel's distance so far if it is on a plateau at that level, and else 0, which nothing
  // lowers. Nothing here branches, so several pixels' loads can be under way at once.
  [[nodiscard]] __device__ std::uint32_t distance_on(std::uint32_t level, Point p) const {
    const Point inside{replicate(p.x, levels.width), replicate(p.y, levels.height)};
    const std::uint32_t distance = __ldcg(&distances[inside]);
    return levels[inside] == level && levels.contains(p) ? distance : 0;
  }

  // Lowers a pixel's distance. Returns whether the caller must add the pixel to the next wave.
  [[nodiscard]] __device__ bool lower(Point p, std::uint32_t distance, const Frontier& next) const {
    atomicMin(&distances[p], distance);
    return atomicExch(&last_waves[levels.index_of(p)], next.wave) != next.wave;
  }

  // Lowers the distances of the pixels `place(i)` for which `offer(i)` is not 0, and queues them.
  template <int kCount, class Place, class Offer>
  __device__ void lower_all(const Place& place, const Offer& offer, const Frontier& next) const {
    bool is_new[kCount];
    std::uint32_t count = 0;
#pragma unroll
    for (int i = 0; i < kCount; ++i) is_new[i] = offer(i) != 0 && lower(place(i), offer(i), next);
#pragma unroll
    for (const bool flag : is_new) count += flag ? 1 : 0;
    if (count == 0) return;
    std::uint32_t* item = next.extend(count);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (is_new[i]) *item++ = levels.index_of(place(i));
    }
  }

  __device__ void correct_neighbors(Point p, const Frontier& next) const {
    const std::uint32_t distance = __ldcg(&distances[p]) + 1;
    std::uint32_t known[4];
#pragma unroll
    for (int side = 0; side < 4; ++side) known[side] = distance_on(levels[p], beside(p, side));
    lower_all<4>([&](int side) { return beside(p, side); },
                 [&](int side) { return distance < known[side] ? distance : 0; }, next);
  }

  // For a whole warp. Goes straight on from a pixel for as long as that lowers distances.
  __device__ void send_ray(Point p, int side, const Frontier& next) const {
    const Point direction = beside({0, 0}, side);
    const std::uint32_t level = levels[p];
    const std::uint32_t start = __shfl_sync(kWholeWarp, __ldcg(&distances[p]), 0);
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    for (int first = 1 + lane;; first += kRayPixelsInLane * kWarpSize) {
      const auto steps = [&](int i) { return first + i * kWarpSize; };
      const auto place = [&](int i) {
        return Point{p.x + steps(i) * direction.x, p.y + steps(i) * direction.y};
      };
      std::uint32_t known[kRayPixelsInLane];
#pragma unroll
      for (int i = 0; i < kRayPixelsInLane; ++i) known[i] = distance_on(level, place(i));
      int end = INT_MAX;
#pragma unroll
      for (int i = kRayPixelsInLane - 1; i >= 0; --i) {
        const unsigned stops = __ballot_sync(kWholeWarp, start + steps(i) >= known[i] ? 1 : 0);
        if (stops != 0) end = steps(i) - lane + __ffs(static_cast<int>(stops)) - 1;
      }
      lower_all<kRayPixelsInLane>(
          place, [&](int i) { return steps(i) < end ? start + steps(i) : 0; }, next);
      if (end != INT_MAX) return;
    }
  }

  // kUnknown twice makes kNever.
  [[nodiscard]] __device__ Arrival arrival_at(Point p) const {
    return levels.contains(p) ? arrival(levels[p], distances[p]) : kNever;
  }

  // The node of the pixel whose label this one takes. The special root if it gets none.
  [[nodiscard]] __device__ Node source_of(Point p) const {
    // No flood reaches it, or the flood was cancelled first.
    if (distances[p] == kUnknown) return kSpecialRoot;
    if (markers[p] != 0) return levels.index_of(p) + 1;
    return levels.index_of(earliest_neighbor(p, [&](Point q) { return arrival_at(q); })) + 1;
  }
};

StageResult watershed(const StepContext& context) {
  Stream& stream = context.stream;
  const Shape& shape = context.step.shape;
  const Label marker_count = room_for_objects(stream, *context.operand("markers"));
  const LabelView markers = context.operand("markers")->labels();
  const DeviceImagePtr levels = find_levels(context, markers);

  // It holds the distances first.
  DeviceImagePtr result = stream.allocate(shape);
  const Rows<Label> labels = result->rows<Label>();
  const FrontierMemory queue(stream, shape.pixels(), FrontierMemory::Pushes::kOnceInEachWave);
  // The search borrows this for its pixels' last waves.
  const DeviceBuffer parents = stream.allocate((shape.pixels() + 1) * sizeof(Node));
  const Plateaus plateaus{markers, levels->rows<const std::uint32_t>(), labels,
                          parents.as<std::uint32_t>(), queue.first_wave()};
  each_pixel(stream, shape, [=] __device__(Point p) { plateaus.start(p); });
  launch_cooperative(stream, shape.pixels(), plateaus);

  const UnionFind streams{parents.as<Node>()};
  each_pixel(stream, shape, [=] __device__(Point p) {
    streams.parents[labels.index_of(p) + 1] = plateaus.source_of(p);
  });
  each_pixel(stream, shape, [=] __device__(Point p) {
    const Node spring = streams.root(labels.index_of(p) + 1);
    labels[p] = spring == kSpecialRoot ? 0 : markers[labels.point_of(spring - 1)];
  });
  // With some room to spare, later launches are the same for fields with about as many objects.
  count_with_gaps(stream, *result, round_up<Label>(marker_count, 64));
  return counted(context, std::move(result));
}

}  // namespace

std::vector<StepEntry> steps_in_watershed() {
  return {// Each pixel has a height and a level, and the flood's basin, parent, saddle and place in
          // its list.
          {"watershed", watershed, Fuses::kNone, scratch_per_pixel<4 + 4 + 20>}};
}

}  // namespace cytomill::gpu

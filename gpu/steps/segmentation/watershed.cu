// watershed, in three parts: each pixel's water level from Borůvka's flood, its distance from a
// breadth-first search across each plateau, and its label from following earliest neighbours to a
// marker.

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

struct Plateaus {
  LabelView markers;
  Heights levels;
  Rows<std::uint32_t> distances;
  Frontier frontier;

  __device__ void operator()(const CooperativeGrid& threads) const {
    threads.share(0, levels.width * levels.height, [&](std::uint32_t index) {
      const Point p = levels.point_of(index);
      distances[p] = first_distance(p);
      if (distances[p] == 1) frontier.push(index);
    });
    frontier.run(
        threads,
        [&](std::uint32_t begin, std::uint32_t end, const Frontier& next) {
          threads.share(begin, end,
                        [&](std::uint32_t i) { spread(levels.point_of(next.items[i]), next); });
        },
        [](std::uint32_t) {});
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
  const FrontierMemory queue(stream, shape.pixels());
  const Plateaus plateaus{markers, levels->rows<const std::uint32_t>(), labels, queue.first_wave()};
  launch_cooperative(stream, shape.pixels(), plateaus);

  const DeviceBuffer parents = stream.allocate((shape.pixels() + 1) * sizeof(Node));
  const UnionFind streams{parents.as<Node>()};
  each_pixel(stream, shape, [=] __device__(Point p) {
    streams.parents[labels.index_of(p) + 1] = plateaus.source_of(p);
  });
  each_pixel(stream, shape, [=] __device__(Point p) {
    const Node spring = streams.root(labels.index_of(p) + 1);
    labels[p] = spring == kSpecialRoot ? 0 : markers[labels.point_of(spring - 1)];
  });
  count_with_gaps(stream, *result, marker_count);
  return counted(context, std::move(result));
}

}  // namespace

std::vector<StepEntry> steps_in_watershed() {
  return {// Each pixel has a height and a level, and the flood's basin, parent and saddle.
          {"watershed", watershed, Fuses::kNone, scratch_per_pixel<4 + 4 + 16>}};
}

}  // namespace cytomill::gpu

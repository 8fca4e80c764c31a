#pragma once

// Flooding with no priority queue, by Borůvka's method. Each pixel starts as a basin of its own,
// except for the sources, which belong to the special root. In each round, every basin spills over
// its lowest saddle and joins what lies beyond, until it has joined that root. A pixel's best path
// to a source is then as high as the highest saddle that its basins took, whichever of equal
// saddles they chose. Each round at least halves the number of basins.

#include <cstdint>

#include "core/math/flood.h"
#include "gpu/kernels/cooperative_grid.cuh"
#include "gpu/kernels/for_each.cuh"
#include "gpu/kernels/labelling/union_find.cuh"
#include "gpu/runtime/step_context.h"

namespace cytomill::gpu {

using Heights = Rows<const std::uint32_t>;

template <class Sample>
void store_heights(Stream& stream, const DeviceImage& image, bool invert,
                   Rows<std::uint32_t> keys) {
  const Rows<const Sample> samples = image.rows<const Sample>();
  each_pixel(stream, image.shape,
             [=] __device__(Point p) { keys[p] = height_key(samples[p], invert); });
}

inline DeviceImagePtr heights_of(Stream& stream, const DeviceImage& image, bool invert) {
  DeviceImagePtr keys = stream.allocate(image.shape.plane(kTypeOf<std::uint32_t>));
  with_sample_type(image.shape.type, [&]<class Sample>(Sample) {
    store_heights<Sample>(stream, image, invert, keys->rows<std::uint32_t>());
  });
  return keys;
}

inline LabelView mask_of(const StepContext& context) {
  const DeviceImage* mask = context.operand("mask");
  return mask != nullptr
             ? mask->labels()
             : LabelView::everywhere(context.input.shape.width, context.input.shape.height);
}

// A way out of a basin, packed so that the lowest sorts first: its height, and then the basin
// beyond it.
using Saddle = std::uint64_t;

inline constexpr Saddle kNoSaddle = ~Saddle{0};

// The pixel with the index i is the node i + 1. A Rule has:
//
//   kConnectivity
//   is_source(point)            whether the pixel starts in the special root
//   inspect(point, basin)        called for each pixel of a basin, before it spills
//   spill(point, basin, pass)   likewise, as it spills. Returns what the basin joins, or itself.
template <class Rule>
struct BoruvkaFlood {
  Rule rule;
  LabelView mask;
  Heights heights;
  UnionFind sets;
  // Each node's root at the start of the round. Outside the mask, it is the special root.
  Node* basins;
  Saddle* saddles;  // By basin.
  // The nodes that start as basins, in any order. A mask often leaves few, and rounds visit only
  // those.
  Node* flooded;
  std::uint32_t* flooded_count;
  std::uint32_t* last_busy_round;

  __device__ void start(Point p) const {
    const Node node = heights.index_of(p) + 1;
    const bool is_basin = mask[p] != 0 && !rule.is_source(p);
    basins[node] = is_basin ? node : kSpecialRoot;
    if (!is_basin) return;
    sets.parents[node] = node;
    saddles[node] = kNoSaddle;
    flooded[atomicAdd(flooded_count, 1U)] = node;
  }

  __device__ void operator()(const CooperativeGrid& threads) const {
    const std::uint32_t count = *flooded_count;
    const auto each_node = [&](const auto& visit) {
      threads.share(0, count, [&](std::uint32_t i) { visit(flooded[i]); });
    };
    for (std::uint32_t round = 1;; ++round) {
      each_node([&](Node node) { find_pass(node); });
      each_node([&](Node node) { spill(node, round); });
      if (*last_busy_round != round) return;
      each_node([&](Node node) {
        if (basins[node] == kSpecialRoot) return;
        basins[node] = sets.root(basins[node]);
        saddles[node] = kNoSaddle;
      });
    }
  }

  __device__ void find_pass(Node node) const {
    const Node own = basins[node];
    if (own == kSpecialRoot) return;
    const Point p = heights.point_of(node - 1);
    rule.inspect(p, own);
    Saddle lowest = kNoSaddle;
    for (int side = 0; side < Rule::kConnectivity; ++side) {
      const Point q = beside(p, side);
      const Node other = mask[q] != 0 ? basins[heights.index_of(q) + 1] : own;
      if (other != own)
        lowest = lesser(lowest, Saddle{greater(heights[p], heights[q])} << 32 | other);
    }
    if (lowest != kNoSaddle) atomic_lower(saddles[own], lowest);
  }

  __device__ void spill(Node node, std::uint32_t round) const {
    const Node own = basins[node];
    if (own == kSpecialRoot) return;
    const Node joined = rule.spill(heights.point_of(node - 1), own, saddles[own]);
    if (node != own || joined == own) return;
    sets.unite(own, joined);
    atomic_raise(*last_busy_round, round);
  }
};

// Returns each node's basin, which is the special root for every pixel that a source reached.
template <class Rule>
DeviceBuffer boruvka_flood(Stream& stream, const LabelView& mask, const Heights& heights,
                           const Rule& rule) {
  const std::size_t nodes = static_cast<std::size_t>(heights.width) * heights.height + 1;
  DeviceBuffer basins = stream.allocate(nodes * sizeof(Node));
  const DeviceBuffer parents = stream.allocate(nodes * sizeof(Node));
  const DeviceBuffer saddles = stream.allocate(nodes * sizeof(Saddle));
  const DeviceBuffer flooded = stream.allocate(nodes * sizeof(Node));
  const DeviceBuffer counters = stream.allocate_zeros(2 * sizeof(std::uint32_t));
  const BoruvkaFlood<Rule> flood{rule,
                                 mask,
                                 heights,
                                 {parents.as<Node>()},
                                 basins.as<Node>(),
                                 saddles.as<Saddle>(),
                                 flooded.as<Node>(),
                                 counters.as<std::uint32_t>(),
                                 counters.as<std::uint32_t>() + 1};
  each_point(stream, Grid(heights.width, heights.height),
             [flood] __device__(Point p) { flood.start(p); });
  launch_cooperative(stream, nodes, flood);
  return basins;
}

}  // namespace cytomill::gpu

// The ground stands for "strong", so a run survives exactly if that is its root.

#include "gpu/hysteresis.h"

#include <cstdint>

#include "gpu/runs.cuh"

namespace cytomill::gpu {
namespace {

using Forest = RunForest<false>;

__global__ void seed_runs(Grid grid, Forest forest, MaskRows strong) {
  int column = 0;
  int y = 0;
  if (!grid.locate(column, y)) return;
  const Word word = forest.word(column, y);
  const std::uint32_t strong_bits = strong[y][column];
  for (std::uint32_t rest = word.bits; rest != 0; rest ^= first_run(rest)) {
    const Node node = forest.node(word, rest);
    forest.sets.parents[node] = (first_run(rest) & strong_bits) != 0 ? kGround : node;
  }
}

__global__ void drop_weak_runs(Grid grid, Forest forest) {
  int column = 0;
  int y = 0;
  if (!grid.locate(column, y)) return;
  const Word word = forest.word(column, y);
  std::uint32_t kept = 0;
  for (std::uint32_t rest = word.bits; rest != 0; rest ^= first_run(rest)) {
    if (forest.sets.root(forest.node(word, rest)) == kGround) kept |= first_run(rest);
  }
  if (kept != word.bits) forest.mask[y][column] = kept;
}

}  // namespace

void keep_connected(Stream& stream, MaskRows candidates, MaskRows strong, int connectivity) {
  const Grid grid(candidates.stride, candidates.height);
  const DeviceBuffer parents = allocate_parents(stream, candidates);
  const Forest forest{candidates, grid.columns * grid.rows, {parents.as<Node>()}};
  launch(stream, seed_runs, grid, forest, strong);
  join_touching_runs(stream, forest, connectivity);
  launch(stream, drop_weak_runs, grid, forest);
}

}  // namespace cytomill::gpu

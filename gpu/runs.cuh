#pragma once

// Union-find over runs: the stretches of set bits within one word of a mask.

#include <cstdint>

#include "gpu/launch.cuh"
#include "gpu/union_find.cuh"

namespace cytomill::gpu {

inline constexpr int kMostRunsInWord = 16;

__device__ inline std::uint32_t first_run(std::uint32_t bits) {
  return bits & ~(bits + (bits & (0U - bits)));
}

struct Word {
  std::uint32_t bits;
  Node index;

  [[nodiscard]] __device__ std::uint32_t run_starts() const { return bits & ~(bits << 1); }
};

// Unless its nodes must be in raster order, they are every word's first run, then every word's
// second, so that warps read in step.
template <bool kInRasterOrder>
struct RunForest {
  MaskRows mask;
  Node word_count;
  UnionFind sets;

  // No bits outside the mask.
  [[nodiscard]] __device__ Word word(int column, int y) const {
    const int columns = static_cast<int>(mask.stride);
    if (column < 0 || column >= columns || y < 0) return {0, 0};
    return {mask[y][column], static_cast<Node>(y) * columns + column};
  }

  // The run of `word` that holds the lowest of `pixels`.
  [[nodiscard]] __device__ Node node(Word word, std::uint32_t pixels) const {
    const int rank = __popc(word.run_starts() & (pixels ^ (pixels - 1))) - 1;
    return kInRasterOrder ? 1 + word.index * kMostRunsInWord + rank
                          : 1 + rank * word_count + word.index;
  }

  // Joins `own` to each run of `other` that has one of the `touched` pixels.
  __device__ void join(Node own, Word other, std::uint32_t touched) const {
    for (touched &= other.bits; touched != 0; touched ^= first_run(touched)) {
      sets.unite(own, node(other, touched));
    }
  }
};

// Each run joins those that touch it on the left and above. A thread mostly waits for memory, so a
// word is shared among four: each takes the runs that start in one byte.
template <class Forest, bool kAtCorners>
__global__ void join_runs(Grid grid, Forest forest) {
  constexpr std::uint32_t kLeftmostBit = 1U;
  constexpr std::uint32_t kRightmostBit = 1U << 31;
  int byte = 0;
  int y = 0;
  if (!grid.locate(byte, y)) return;
  const int column = byte / 4;
  const Word word = forest.word(column, y);
  if (word.bits == 0) return;
  const Word above = forest.word(column, y - 1);
  for (std::uint32_t starts = word.run_starts() & 0xFFU << byte % 4 * 8; starts != 0;
       starts &= starts - 1) {
    const std::uint32_t run = first_run(word.bits & (starts | (0U - starts)));
    const Node node = forest.node(word, run);
    forest.join(node, above, kAtCorners ? run | run << 1 | run >> 1 : run);
    if ((run & kLeftmostBit) != 0) {
      forest.join(node, forest.word(column - 1, y), kRightmostBit);
      if (kAtCorners) forest.join(node, forest.word(column - 1, y - 1), kRightmostBit);
    }
    if (kAtCorners && (run & kRightmostBit) != 0) {
      forest.join(node, forest.word(column + 1, y - 1), kLeftmostBit);
    }
  }
}

template <class Forest>
void join_touching_runs(const Stream& stream, const Forest& forest, int connectivity) {
  launch(stream, connectivity == 8 ? join_runs<Forest, true> : join_runs<Forest, false>,
         Grid(4 * forest.mask.stride, forest.mask.height), forest);
}

inline DeviceBuffer allocate_parents(Stream& stream, const MaskRows& mask) {
  return stream.allocate((1 + kMostRunsInWord * mask.stride * mask.height) * sizeof(Node));
}

}  // namespace cytomill::gpu

// Union-find over runs: the stretches of set bits within one word of the mask. Node 0 stands for
// "strong". A union keeps the lower root, so a run survives exactly if its root is 0, whatever the
// order in which threads ran.

#include "gpu/hysteresis.h"

#include <cstdint>

#include "gpu/launch.cuh"

namespace cytomill::gpu {
namespace {

using Node = std::uint32_t;

constexpr Node kStrong = 0;
constexpr int kMostRunsInWord = 16;
constexpr std::uint32_t kLeftmostBit = 1U;
constexpr std::uint32_t kRightmostBit = 1U << 31;

__device__ std::uint32_t first_run(std::uint32_t bits) {
  return bits & ~(bits + (bits & (0U - bits)));
}

struct Word {
  std::uint32_t bits;
  Node index;

  [[nodiscard]] __device__ std::uint32_t run_starts() const { return bits & ~(bits << 1); }
};

struct Forest {
  MaskRows mask;
  Node word_count;
  Node* parents;  // Every word's first run, then every word's second, so that warps read in step.

  // No bits outside the mask.
  [[nodiscard]] __device__ Word word(int column, int y) const {
    const int columns = static_cast<int>(mask.stride);
    if (column < 0 || column >= columns || y < 0) return {0, 0};
    return {mask[y][column], static_cast<Node>(y) * columns + column};
  }

  // The run of `word` that holds the lowest of `pixels`.
  [[nodiscard]] __device__ Node node(Word word, std::uint32_t pixels) const {
    const int rank = __popc(word.run_starts() & (pixels ^ (pixels - 1))) - 1;
    return 1 + rank * word_count + word.index;
  }

  // Other threads change parents meanwhile, but only ever to a lower node of the same set, so any
  // value read is a step towards the root. Halving the path keeps long chains from costing their
  // length each time.
  [[nodiscard]] __device__ Node root(Node node) const {
    volatile Node* parent_of = parents;
    while (node != kStrong) {
      const Node parent = parent_of[node];
      if (parent == node || parent == kStrong) return parent;
      const Node grandparent = parent_of[parent];
      if (grandparent != parent) parent_of[node] = grandparent;
      node = grandparent;
    }
    return kStrong;
  }

  __device__ void unite(Node a, Node b) const {
    for (a = root(a), b = root(b); a != b; a = root(a), b = root(b)) {
      const Node higher = a > b ? a : b;
      if (atomicCAS(&parents[higher], higher, a > b ? b : a) == higher) return;
    }
  }

  // Joins `own` to each run of `other` that has one of the `touched` pixels.
  __device__ void join(Node own, Word other, std::uint32_t touched) const {
    for (touched &= other.bits; touched != 0; touched ^= first_run(touched)) {
      unite(own, node(other, touched));
    }
  }
};

__global__ void seed_runs(Grid grid, Forest forest, MaskRows strong) {
  int column = 0;
  int y = 0;
  if (!grid.locate(column, y)) return;
  const Word word = forest.word(column, y);
  const std::uint32_t strong_bits = strong[y][column];
  for (std::uint32_t rest = word.bits; rest != 0; rest ^= first_run(rest)) {
    const Node node = forest.node(word, rest);
    forest.parents[node] = (first_run(rest) & strong_bits) != 0 ? kStrong : node;
  }
}

// Each run joins those that touch it on the left and above. A thread mostly waits for memory, so a
// word is shared among four: each takes the runs that start in one byte.
__global__ void join_runs(Grid grid, Forest forest) {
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
    forest.join(node, above, run | run << 1 | run >> 1);
    if ((run & kLeftmostBit) != 0) {
      forest.join(node, forest.word(column - 1, y), kRightmostBit);
      forest.join(node, forest.word(column - 1, y - 1), kRightmostBit);
    }
    if ((run & kRightmostBit) != 0) forest.join(node, forest.word(column + 1, y - 1), kLeftmostBit);
  }
}

__global__ void drop_weak_runs(Grid grid, Forest forest) {
  int column = 0;
  int y = 0;
  if (!grid.locate(column, y)) return;
  const Word word = forest.word(column, y);
  std::uint32_t kept = 0;
  for (std::uint32_t rest = word.bits; rest != 0; rest ^= first_run(rest)) {
    if (forest.root(forest.node(word, rest)) == kStrong) kept |= first_run(rest);
  }
  if (kept != word.bits) forest.mask[y][column] = kept;
}

}  // namespace

void keep_connected(Stream& stream, MaskRows candidates, MaskRows strong) {
  const Grid grid(candidates.stride, candidates.height);
  const std::size_t words = candidates.stride * candidates.height;
  const DeviceBuffer parents = stream.allocate((1 + kMostRunsInWord * words) * sizeof(Node));
  const Forest forest{candidates, static_cast<Node>(words), parents.as<Node>()};
  launch(stream, seed_runs, grid, forest, strong);
  launch(stream, join_runs, Grid(4 * candidates.stride, candidates.height), forest);
  launch(stream, drop_weak_runs, grid, forest);
}

}  // namespace cytomill::gpu

#pragma once

// Union-find over runs: the stretches of set bits within one word of a mask. A block first joins
// the runs of one tile in shared memory, which leaves few unions and short paths for global memory.

#include <cstdint>

#include "gpu/kernels/labelling/union_find.cuh"
#include "gpu/kernels/launch.cuh"

namespace cytomill::gpu {

inline constexpr int kMostRunsInWord = 16;
inline constexpr int kTileColumns = 4;  // In words. A mask's stride is a whole number of tiles.
inline constexpr int kTileRows = 64;
inline constexpr int kTileWords = kTileColumns * kTileRows;

__device__ inline std::uint32_t first_run(std::uint32_t bits) {
  return bits & ~(bits + (bits & (0U - bits)));
}

struct Word {
  std::uint32_t bits;
  Node index;

  [[nodiscard]] __device__ std::uint32_t run_starts() const { return bits & ~(bits << 1); }

  // The last run that starts by the lowest of `pixels`. Nodes are in raster order.
  [[nodiscard]] __device__ Node node(std::uint32_t pixels) const {
    return index * kMostRunsInWord + __popc(run_starts() & (pixels ^ (pixels - 1)));
  }
};

// The word at a place, which has no bits set if that is outside the mask.
__device__ inline Word word_at(const MaskRows& mask, Point at) {
  const int columns = static_cast<int>(mask.stride);
  if (at.x < 0 || at.x >= columns || at.y < 0) return {0, 0};
  return {mask[at], static_cast<Node>(at.y) * columns + at.x};
}

// The runs' parents in the forest. Few words have many runs, so every word's first is stored
// together, then every word's second, and so on.
struct RunParents {
  Node* first;
  Node word_count;

  __device__ Node& operator[](Node node) const {
    return first[(node - 1) % kMostRunsInWord * word_count + (node - 1) / kMostRunsInWord];
  }
};

struct RunForest {
  MaskRows mask;
  DisjointSets<RunParents> sets;
};

// Calls join(node, node) for each run of a word, and each run that touches it on the left or above.
// `neighbor(dx, dy)` gives those words.
template <bool kAtCorners, class Neighbor, class Join>
__device__ void join_touching(Word word, const Neighbor& neighbor, const Join& join) {
  constexpr std::uint32_t kLeftmost = 1U;
  constexpr std::uint32_t kRightmost = 1U << 31;
  const auto join_ends = [&](std::uint32_t own, int dx, int dy, std::uint32_t theirs) {
    if ((word.bits & own) == 0) return;
    const Word other = neighbor(dx, dy);
    if ((other.bits & theirs) != 0) join(word.node(own), other.node(theirs));
  };
  const Word above = neighbor(0, -1);
  // Each pair of runs has one leftmost place at which they touch.
  const std::uint32_t both = word.bits & above.bits;
  std::uint32_t places = both & ~(both << 1);
  // At a corner, one starts just after the other has ended.
  const auto corners = [](Word first, Word second) {
    return first.bits << 1 & ~first.bits & second.run_starts();
  };
  if (kAtCorners) places |= corners(word, above) | corners(above, word);
  for (; places != 0; places &= places - 1) join(word.node(places), above.node(places));
  join_ends(kLeftmost, -1, 0, kRightmost);
  // Through a pixel straight above, those at the corners are joined already.
  if (kAtCorners && (above.bits & kLeftmost) == 0) join_ends(kLeftmost, -1, -1, kRightmost);
  if (kAtCorners && (above.bits & kRightmost) == 0) join_ends(kRightmost, 1, -1, kLeftmost);
}

// Joins one tile's runs in shared memory, with a thread for each word. Most runs touch only one
// before them, and simply point to it. Only the remaining unions need atomics, and by then the
// paths are short.
template <bool kAtCorners>
class RunTile {
 public:
  // A run with one of the `seeded` pixels joins the special root. Calls take(node, root) for each
  // run.
  template <class Take>
  __device__ void join(std::uint32_t bits, std::uint32_t seeded, const Take& take) {
    const Word word{bits, threadIdx.x};
    const auto each_node = [&](const auto& visit) {
      const Node first = word.index * kMostRunsInWord + 1;
      for (Node node = first; node < first + __popc(word.run_starts()); ++node) visit(node);
    };
    bits_[threadIdx.x] = bits;
    for (std::uint32_t rest = bits; rest != 0; rest ^= first_run(rest)) {
      links_[slot(word.node(rest))] =
          (first_run(rest) & seeded) != 0 ? kSpecialRoot : word.node(rest);
    }
    __syncthreads();

    bool has_unions = false;
    each_contact(word, [&](Node own, Node other) {
      const bool is_free = links_[slot(own)] == own;
      if (is_free) links_[slot(own)] = other;
      has_unions = has_unions || !is_free;
    });
    __syncthreads();
    each_node([&](Node node) { parents_[slot(node)] = end_of_path(links_, node); });
    __syncthreads();
    if (has_unions) {
      each_contact(word, [&](Node own, Node other) {
        if (links_[slot(own)] != other) unite(own, other);
      });
    }
    __syncthreads();
    each_node([&](Node node) { take(node, end_of_path(parents_, node)); });
  }

 private:
  [[nodiscard]] __device__ static Node slot(Node node) {
    return (node - 1) % kMostRunsInWord * kTileWords + (node - 1) / kMostRunsInWord;
  }

  template <class Visit>
  __device__ void each_contact(Word word, const Visit& visit) {
    const auto neighbor = [&](int dx, int dy) {
      const int own = static_cast<int>(word.index);
      return word_at({bits_, kTileColumns, 0, kTileRows},
                     {own % kTileColumns + dx, own / kTileColumns + dy});
    };
    join_touching<kAtCorners>(word, neighbor, visit);
  }

  template <class Link>
  [[nodiscard]] __device__ static Node end_of_path(const Link* links, Node node) {
    for (Node last = kSpecialRoot; node != last && node != kSpecialRoot;) {
      last = node;
      node = links[slot(node)];
    }
    return node;
  }

  // Other threads lower parents meanwhile, so even reading one is an atomic. Whatever parent a node
  // had is then joined to its new one.
  __device__ void unite(Node a, Node b) {
    const auto parent = [&](Node node) { return atomicMin(&parents_[slot(node)], node); };
    for (a = parent(a), b = parent(b); a != b;) {
      const Node higher = max(a, b);
      b = min(a, b);
      a = atomicMin(&parents_[slot(higher)], b);
      if (a == higher) return;
    }
  }

  std::uint32_t bits_[kTileWords];
  std::uint16_t links_[kTileWords * kMostRunsInWord];
  Node parents_[kTileWords * kMostRunsInWord];
};

template <bool kAtCorners, class Seeds>
__global__ void __launch_bounds__(kTileWords) join_in_tiles(RunForest forest, Seeds seeds) {
  __shared__ RunTile<kAtCorners> tile;
  const auto columns = static_cast<Node>(forest.mask.stride);
  const Node left = blockIdx.x % (columns / kTileColumns) * kTileColumns;
  const Node top = blockIdx.x / (columns / kTileColumns) * kTileRows;
  const auto in_mask = [&](Node node) {
    const Node word = (node - 1) / kMostRunsInWord;
    const Node index = (top + word / kTileColumns) * columns + left + word % kTileColumns;
    return node == kSpecialRoot ? kSpecialRoot : node + (index - word) * kMostRunsInWord;
  };
  const Point at{static_cast<int>(left + threadIdx.x % kTileColumns),
                 static_cast<int>(top + threadIdx.x / kTileColumns)};
  const std::uint32_t bits = at.y < forest.mask.height ? forest.mask[at] : 0;
  tile.join(bits, bits != 0 ? seeds(at) : 0,
            [&](Node node, Node root) { forest.sets.parents[in_mask(node)] = in_mask(root); });
}

template <bool kAtCorners>
__global__ void join_across_tiles(Grid grid, RunForest forest) {
  Point at{};
  if (!grid.locate(at.x, at.y)) return;
  // The tiles' top rows have most of the work, so they all start first.
  const int tiles_down = static_cast<int>(grid.rows) / kTileRows;
  at.y = at.y % tiles_down * kTileRows + at.y / tiles_down;
  if (at.y >= forest.mask.height) return;
  const Word word = word_at(forest.mask, at);
  if (word.bits == 0) return;
  const auto in_other_tile = [&](int dx, int dy) {
    const int column = at.x % kTileColumns + dx;
    const bool is_outside = column < 0 || column == kTileColumns || at.y % kTileRows + dy < 0;
    return is_outside ? word_at(forest.mask, {at.x + dx, at.y + dy}) : Word{0, 0};
  };
  join_touching<kAtCorners>(word, in_other_tile, [&](Node a, Node b) { forest.sets.unite(a, b); });
}

// Queues the joining of a mask's runs.
struct JoinedRuns {
  Grid words;
  std::size_t nodes;
  DeviceBuffer memory;
  RunForest forest;

  template <class Seeds>
  JoinedRuns(Stream& stream, const MaskRows& mask, int connectivity, const Seeds& seeds)
      : words(mask.stride, mask.height),
        nodes(kMostRunsInWord * mask.stride * mask.height),
        memory(stream.allocate(nodes * sizeof(Node))),
        forest{mask, {{memory.as<Node>(), words.columns * words.rows}}} {
    const bool at_corners = connectivity == 8;
    launch(stream, at_corners ? join_in_tiles<true, Seeds> : join_in_tiles<false, Seeds>,
           mask.stride / kTileColumns * divide_up(mask.height, kTileRows), kTileWords, forest,
           seeds);
    launch(stream, at_corners ? join_across_tiles<true> : join_across_tiles<false>,
           Grid(mask.stride, round_up(mask.height, kTileRows), Grid::kThreads / 2), forest);
  }
};

}  // namespace cytomill::gpu

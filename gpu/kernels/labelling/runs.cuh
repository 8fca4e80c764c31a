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
  Node base;  // The node before its first run's.

  [[nodiscard]] __device__ std::uint32_t run_starts() const { return bits & ~(bits << 1); }

  [[nodiscard]] __device__ int run_count() const { return __popc(run_starts()); }

  // The last run that starts by the lowest of `pixels`. Nodes are in raster order.
  [[nodiscard]] __device__ Node node(std::uint32_t pixels) const {
    return base + __popc(run_starts() & (pixels ^ (pixels - 1)));
  }
};

// The word at a place, which has no bits set if that is outside the mask.
template <int kNodesInWord = kMostRunsInWord>
__device__ Word word_at(const MaskRows& mask, Point at) {
  const int columns = static_cast<int>(mask.stride);
  if (at.x < 0 || at.x >= columns || at.y < 0) return {0, 0};
  return {mask[at], (static_cast<Node>(at.y) * columns + at.x) * kNodesInWord};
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

// A word that an earlier kernel sets if there is work to do. With none, there always is.
struct Gate {
  const std::uint32_t* flag = nullptr;

  [[nodiscard]] __device__ bool is_open() const { return flag == nullptr || *flag != 0; }
};

struct RunForest {
  MaskRows mask;
  DisjointSets<RunParents> sets;
};

// Calls join(own node, other node) once for each pair of runs that touch, in a word and the one
// above it. It takes only the pairs that first touch at one of the pixels `part`.
template <bool kAtCorners, class Join>
__device__ void join_above(Word word, Word above, std::uint32_t part, const Join& join) {
  const std::uint32_t both = word.bits & above.bits;
  std::uint32_t places = both & ~(both << 1);
  // At a corner, one starts just after the other has ended.
  const auto corners = [](Word first, Word second) {
    return first.bits << 1 & ~first.bits & second.run_starts();
  };
  if (kAtCorners) places |= corners(word, above) | corners(above, word);
  for (places &= part; places != 0; places &= places - 1) {
    join(word.node(places), above.node(places));
  }
}

// Calls join(later node, earlier node) for the four pixels where two words of a row meet each other
// and the two above them. It leaves out any pair that is connected through the other two pixels,
// so there is one call at most. `neighbor(dx, dy)` gives those words, counting from the one on the
// right.
template <bool kAtCorners, class Neighbor, class Join>
__device__ void join_sideways(const Neighbor& neighbor, const Join& join) {
  constexpr std::uint32_t kFirst = 1U;
  constexpr std::uint32_t kLast = 1U << 31;
  const Word left = neighbor(-1, 0);
  const Word right = neighbor(0, 0);
  const Word upper_left = neighbor(-1, -1);
  const Word upper_right = neighbor(0, -1);
  // Each has the left pixel in bit 0, and the right one in bit 1.
  const unsigned level = __funnelshift_l(left.bits, right.bits, 1) & 3;
  const unsigned upper = __funnelshift_l(upper_left.bits, upper_right.bits, 1) & 3;
  const bool is_straight = level == 3 && upper != 3;
  const bool is_diagonal = kAtCorners && level * upper == 2;
  if (!is_straight && !is_diagonal) return;
  const Node diagonal = level == 1 ? upper_right.node(kFirst) : upper_left.node(kLast);
  join(level == 1 ? left.node(kLast) : right.node(kFirst),
       is_straight ? left.node(kLast) : diagonal);
}

// Joins one tile's runs in shared memory, with a thread for each word. Most runs touch only one
// before them, and simply point to it. Only the remaining unions need atomics, and by then the
// paths are short.
template <bool kAtCorners>
class RunTile {
 public:
  // In the tile's own numbering. The spare one spreads the words over the banks of shared memory.
  static constexpr int kNodesInWord = kMostRunsInWord + 1;

  // A run with one of the `seeded` pixels joins the special root. Calls take(run, root) for each of
  // the word's runs, counting them from 1.
  template <class Take>
  __device__ void join(std::uint32_t bits, std::uint32_t seeded, const Take& take) {
    const Word word{bits, threadIdx.x * kNodesInWord};
    const Node last = word.base + word.run_count();
    bits_[threadIdx.x] = bits;
    if (threadIdx.x == 0) parents_[kSpecialRoot] = links_[kSpecialRoot] = kSpecialRoot;
    Node next = word.base + 1;
    for (std::uint32_t rest = bits; rest != 0; rest ^= first_run(rest), ++next) {
      links_[next] = (first_run(rest) & seeded) != 0 ? kSpecialRoot : next;
    }
    if (__syncthreads_or(bits != 0 ? 1 : 0) == 0) return;

    bool has_unions = false;
    each_contact(word, [&](Node own, Node other) {
      const bool is_free = links_[own] == own;
      if (is_free) links_[own] = other;
      has_unions = has_unions || !is_free;
    });
    __syncthreads();
    for (Node node = word.base + 1; node <= last; ++node)
      parents_[node] = end_of_path(links_, node);
    __syncthreads();
    if (has_unions) {
      each_contact(word, [&](Node own, Node other) {
        if (links_[own] != other) unite(own, other);
      });
    }
    __syncthreads();
    for (Node node = word.base + 1; node <= last; ++node) {
      take(node - word.base, end_of_path(parents_, node));
    }
  }

 private:
  // Calls visit(own node, earlier node).
  template <class Visit>
  __device__ void each_contact(Word word, const Visit& visit) {
    const auto neighbor = [&](int dx, int dy) {
      const int own = static_cast<int>(threadIdx.x);
      return word_at<kNodesInWord>({bits_, kTileColumns, 0, kTileRows},
                                   {own % kTileColumns + dx, own / kTileColumns + dy});
    };
    join_above<kAtCorners>(word, neighbor(0, -1), ~0U, visit);
    if ((word.bits & 1U) != 0) join_sideways<kAtCorners>(neighbor, visit);
    // If the next word starts with a run, the meeting with it is that word's to join.
    if (kAtCorners && word.bits >> 31 != 0 && (neighbor(1, 0).bits & 1U) == 0) {
      join_sideways<kAtCorners>([&](int dx, int dy) { return neighbor(dx + 1, dy); }, visit);
    }
  }

  // A root links to itself, so going too far does no harm, and costs less than checking each step.
  template <class Link>
  [[nodiscard]] __device__ static Node end_of_path(const Link* links, Node node) {
    for (node = links[node]; links[node] != node;) node = links[links[links[links[node]]]];
    return node;
  }

  // Other threads lower parents meanwhile, so even reading one is an atomic. Whatever parent a node
  // had is then joined to its new one.
  __device__ void unite(Node a, Node b) {
    const auto parent = [&](Node node) { return atomicMin(&parents_[node], node); };
    for (a = parent(a), b = parent(b); a != b;) {
      const Node higher = max(a, b);
      b = min(a, b);
      a = atomicMin(&parents_[higher], b);
      if (a == higher) return;
    }
  }

  std::uint32_t bits_[kTileWords];
  std::uint16_t links_[kTileWords * kNodesInWord];
  Node parents_[kTileWords * kNodesInWord];
};

template <bool kAtCorners, class Seeds>
__global__ void __launch_bounds__(kTileWords)
    join_in_tiles(RunForest forest, Seeds seeds, Gate gate) {
  constexpr Node kNodesInWord = RunTile<kAtCorners>::kNodesInWord;
  __shared__ RunTile<kAtCorners> tile;
  if (!gate.is_open()) return;
  const auto columns = static_cast<Node>(forest.mask.stride);
  const Node left = blockIdx.x % (columns / kTileColumns) * kTileColumns;
  const Node top = blockIdx.x / (columns / kTileColumns) * kTileRows;
  const auto in_mask = [&](Node word, Node run) {
    return ((top + word / kTileColumns) * columns + left + word % kTileColumns) * kMostRunsInWord +
           run;
  };
  const Point at{static_cast<int>(left + threadIdx.x % kTileColumns),
                 static_cast<int>(top + threadIdx.x / kTileColumns)};
  const std::uint32_t bits = at.y < forest.mask.height ? forest.mask[at] : 0;
  tile.join(bits, bits != 0 ? seeds(at) : 0, [&](Node run, Node root) {
    forest.sets.parents[in_mask(threadIdx.x, run)] =
        root == kSpecialRoot ? kSpecialRoot : in_mask(root / kNodesInWord, root % kNodesInWord);
  });
}

// The lines between tiles, shared out so that a thread has few unions. Each union waits for global
// memory several times, so the thread with the most decides how long the kernel takes.
struct TileBorders {
  static constexpr unsigned kThreadsInWord = 8;

  // The threads for the top rows of tiles come first. Then each row has one for each tile's side.
  unsigned top_threads;
  unsigned all_threads;

  explicit TileBorders(const MaskRows& mask)
      : top_threads((mask.height - 1) / kTileRows * mask.stride * kThreadsInWord),
        all_threads(top_threads + (mask.stride / kTileColumns - 1) * mask.height) {}
};

template <bool kAtCorners>
__global__ void join_across_tiles(TileBorders borders, RunForest forest, Gate gate) {
  constexpr unsigned kParts = TileBorders::kThreadsInWord;
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread >= borders.all_threads || !gate.is_open()) return;
  const auto columns = static_cast<unsigned>(forest.mask.stride);
  Point at{};
  const auto neighbor = [&](int dx, int dy) {
    return word_at(forest.mask, {at.x + dx, at.y + dy});
  };
  const auto unite = [&](Node a, Node b) { forest.sets.unite(a, b); };
  if (thread < borders.top_threads) {
    at = {static_cast<int>(thread / kParts % columns),
          static_cast<int>(thread / kParts / columns + 1) * kTileRows};
    const std::uint32_t part = ~(~0U << 32 / kParts) << thread % kParts * (32 / kParts);
    join_above<kAtCorners>(neighbor(0, 0), neighbor(0, -1), part, unite);
    if (!kAtCorners || thread % kParts != 0 || at.x % kTileColumns == 0) return;
  } else {
    const unsigned sides = columns / kTileColumns - 1;
    const unsigned index = thread - borders.top_threads;
    at = {static_cast<int>(index % sides + 1) * kTileColumns, static_cast<int>(index / sides)};
  }
  join_sideways<kAtCorners>(neighbor, unite);
}

// Queues the joining of a mask's runs. If the gate stays shut, the forest is undefined.
struct JoinedRuns {
  Grid words;
  std::size_t nodes;
  DeviceBuffer memory;
  RunForest forest;

  template <class Seeds>
  JoinedRuns(Stream& stream, const MaskRows& mask, int connectivity, const Seeds& seeds,
             Gate gate = {})
      : words(mask.stride, mask.height),
        nodes(kMostRunsInWord * mask.stride * mask.height),
        memory(stream.allocate(nodes * sizeof(Node))),
        forest{mask, {{memory.as<Node>(), words.columns * words.rows}}} {
    const bool at_corners = connectivity == 8;
    launch(stream, at_corners ? join_in_tiles<true, Seeds> : join_in_tiles<false, Seeds>,
           mask.stride / kTileColumns * divide_up(mask.height, kTileRows), kTileWords, forest,
           seeds, gate);
    const TileBorders borders(mask);
    if (borders.all_threads == 0) return;
    launch(stream, at_corners ? join_across_tiles<true> : join_across_tiles<false>,
           divide_up<unsigned>(borders.all_threads, Grid::kThreads), Grid::kThreads, borders,
           forest, gate);
  }
};

}  // namespace cytomill::gpu

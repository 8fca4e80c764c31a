// The ground stands for "seeded", so a run survives exactly if that is its root.

#include "gpu/hysteresis.h"

#include <cstdint>

#include "gpu/each.cuh"
#include "gpu/runs.cuh"

namespace cytomill::gpu {
namespace {

// `seeds(word)` gives a word's seeds, and take(word, bits) gets its pixels that are connected to
// any.
template <class Seeds, class Take>
void find_connected(Stream& stream, MaskRows mask, int connectivity, const Seeds& seeds,
                    const Take& take) {
  const Grid words(mask.stride, mask.height);
  const DeviceBuffer parents = allocate_parents(stream, mask);
  const RunForest<false> forest{mask, words.columns * words.rows, {parents.as<Node>()}};
  each_point(stream, words, [forest, seeds] __device__(Point at) {
    const Word word = forest.word(at.x, at.y);
    if (word.bits == 0) return;
    const std::uint32_t seeded = seeds(at);
    for (std::uint32_t rest = word.bits; rest != 0; rest ^= first_run(rest)) {
      const Node node = forest.node(word, rest);
      forest.sets.parents[node] = (first_run(rest) & seeded) != 0 ? kGround : node;
    }
  });
  join_touching_runs(stream, forest, connectivity);
  each_point(stream, words, [forest, take] __device__(Point at) {
    const Word word = forest.word(at.x, at.y);
    std::uint32_t kept = 0;
    for (std::uint32_t rest = word.bits; rest != 0; rest ^= first_run(rest)) {
      if (forest.sets.root(forest.node(word, rest)) == kGround) kept |= first_run(rest);
    }
    if (word.bits != 0) take(at, kept);
  });
}

}  // namespace

void keep_connected(Stream& stream, MaskRows candidates, MaskRows seeds) {
  find_connected(
      stream, candidates, 4, [seeds] __device__(Point at) { return seeds[at]; },
      [candidates] __device__(Point at, std::uint32_t kept) { candidates[at] = kept; });
}

void extend_edges(Stream& stream, MaskRows strong, MaskRows weak) {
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

#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "core/base/memory_gate.h"
#include "slide/store/spool.h"
#include "slide/tiling/graph.h"
#include "slide/tiling/grid.h"
#include "slide/tiling/overlap.h"
#include "slide/tiling/tile_workers.h"

namespace cytomill::slide {

// The tiles that are skipped only because no annotation is near, and the steps whose reducers take
// them all the same. Both are empty if there are no annotations.
struct UnannotatedTiles {
  [[nodiscard]] bool has_any() const { return std::ranges::find(tiles, true) != tiles.end(); }
  [[nodiscard]] bool is_taken(int tile, const Step& by) const {
    return steps.contains(&by) && tiles[tile];
  }

  std::vector<bool> tiles{};
  std::set<const Step*> steps{};
};

// The state that a slide's reducers share. Only begin_pass and end_pass may change it, apart from
// the gate and the workers.
struct TilingContext {
  TileExecutor& executor;
  TileWorkers& workers;
  SpoolFolder& folder;
  const SlideLimits& slide_limits;
  const Grid& grid;
  Overlap overlap;
  bool may_skip_tiles;
  MemoryGate gate{1};  // It lets fewer threads work at once while their windows are large.
  Graph graph{};
  Values values{};
  std::vector<std::string> warnings{};
  UnannotatedTiles unannotated{};
  bool cuts_clumps = false;  // Whether a clump is larger than the overlap.

  // Reserves memory for windows of at least that many pixels in all.
  void make_room_for(std::int64_t pixels) {
    gate.grow_to(kWindowPixelBytes * pixels, [&](std::uint64_t more) { executor.reserve(more); });
  }
  // Whether a tile, with the widest halo, can see less than the whole image.
  [[nodiscard]] bool has_seams_beyond_overlap() const {
    return grid.count() > 1 && std::max(grid.whole().width(), grid.whole().height()) > overlap.most;
  }
};

}  // namespace cytomill::slide

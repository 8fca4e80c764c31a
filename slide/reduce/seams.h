#pragma once

// Connected components across tiles. A piece is what is connected within one tile.

#include <cstdint>
#include <span>
#include <vector>

#include "slide/store/stores.h"
#include "slide/tiling/grid.h"

namespace cytomill::slide {

// Finds which pieces of neighbouring tiles touch, and so belong to one component.
class Seams {
 public:
  // `connectivity` is 4 or 8.
  Seams(const Grid& grid, int connectivity)
      : grid_(grid), slack_(connectivity == 8 ? 1 : 0), sides_(grid.count()) {}

  // Sets a tile's pieces, which are numbered from 1 to `count`. The runs are in raster order, and
  // in the whole image's coordinates. Threads may add different tiles at once.
  void add(int tile, std::span<const Run> runs, Label count);

  // By tile, and then by piece less 1: a number under `count` that a component's pieces share.
  struct Components {
    std::vector<std::vector<std::uint32_t>> of_piece;
    std::uint32_t count = 0;
  };
  [[nodiscard]] Components join() const;

 private:
  // The runs along a tile's four sides. The left and the right one hold their columns as if they
  // were rows.
  struct Sides {
    std::vector<Run> top;
    std::vector<Run> bottom;
    std::vector<Run> left;
    std::vector<Run> right;
    Label count = 0;
  };

  const Grid& grid_;
  int slack_;
  std::vector<Sides> sides_;
};

}  // namespace cytomill::slide

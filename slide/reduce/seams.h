#pragma once

// Connected components across tiles. A piece is what is connected within one tile.

#include <cstdint>
#include <span>
#include <vector>

#include "cpu/runs/runs.h"
#include "slide/store/stores.h"
#include "slide/tiling/grid.h"

namespace cytomill::slide {

// One tile's pieces, numbered from 1. The runs are in raster order, and in the whole image's
// coordinates.
struct Pieces {
  std::vector<Run> runs;
  Label count = 0;

  Pieces() = default;
  // Takes the runs of an image of `area`, as they are labelled.
  Pieces(const cpu::Runs& labelled, Label pieces, const Rect& area);
  static Pieces of_mask(cpu::Workspace& workspace, const Image& mask, const Rect& area,
                        int connectivity);
};

// Only the pieces that touch a tile's sides, which alone can go on in another tile.
struct OuterPieces : Pieces {
  // As Pieces does.
  OuterPieces(const cpu::Runs& labelled, Label pieces, const Rect& area);

  std::vector<Label> numbers;  // By the number among all pieces. 0 for those left out.
};

// Finds which pieces of neighbouring tiles touch, and so belong to one component.
class Seams {
 public:
  // `connectivity` is 4 or 8.
  Seams(const Grid& grid, int connectivity)
      : grid_(grid), slack_(connectivity == 8 ? 1 : 0), sides_(grid.count()) {}

  // Threads may add different tiles at once.
  void add(int tile, const Pieces& pieces);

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

#pragma once

#include <cstdint>
#include <vector>

#include "slide/reduce/seams.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {

// Measures a mask's clumps, which are its 8-connected parts, for distance, peaks and watershed.
// Those steps are exact in a window that holds each clump whole. So a tile takes only the halo that
// the clumps near it call for, up to the overlap, and a warning counts the clumps that need more.
class Clumps final : public TileReducer {
 public:
  // `slot` is the first step that reads the clumps, and `mask` is the node that has them.
  Clumps(TilingContext& context, Slot slot, Slot mask)
      : TileReducer(context, slot),
        mask_(mask),
        seams_(context.grid, 8),
        tiles_(context.grid.count()) {}

  void begin_pass(int) override;
  void take(TileJob& job) override;
  void end_pass(int) override;

  // How far the clumps that meet a tile reach.
  enum class Fit : std::uint8_t { kWithinGuess, kBeyondGuess, kBeyondOverlap };
  [[nodiscard]] Fit fit_in(int tile) const;
  // Until the clumps are measured, this is a guess.
  [[nodiscard]] int halo_around(const Rect& area) const;
  // The box of every clump. They are kept only if annotations skip tiles.
  [[nodiscard]] const std::vector<Rect>& boxes() const { return boxes_; }

 private:
  struct Sizes {
    int longest = 0;  // The longest side of any clump's box.
    int halo = 0;     // The widest that any of them takes.
    std::int64_t over_overlap = 0;

    void add(const Rect& box, const Overlap& overlap);
  };
  struct Tile {
    Sizes sizes;
    int own_halo = 0;  // What holds its clumps whole, if only the tile itself must be right.
    bool meets_larger = false;  // Whether a clump that is over the overlap crosses its rim.
    std::vector<Rect> outer_boxes;
    std::vector<Rect> inner_boxes;

    void add_outer(const Rect& box, const Rect& area, const Overlap& overlap);
  };

  void keep_boxes(std::vector<Rect> joined);

  Slot mask_;
  Seams seams_;
  std::vector<Tile> tiles_;
  int guess_ = 0;
  bool is_measured_ = false;
  bool keeps_boxes_ = false;
  std::vector<Rect> boxes_;
};

// Returns the halo of a step that has no mask, so that the whole image is its one clump, and warns
// that the overlap may not cover that.
int halo_without_mask(TilingContext& context, const Step& step);

}  // namespace cytomill::slide

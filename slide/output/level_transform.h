#pragma once

#include "core/image/outlines.h"
#include "core/image/table.h"

namespace cytomill::slide {

// Maps positions and sizes from the pixels that were processed to those of level 0. Whole numbers
// stay whole, by rounding.
struct LevelTransform {
  Point corner{};  // The top left of the processed area, in its level.
  double downsample = 1;

  [[nodiscard]] bool changes_nothing() const {
    return corner.x == 0 && corner.y == 0 && downsample == 1;
  }
  // Maps a table of objects, by its columns' units and roles. It leaves any other table as it is.
  void apply(Table& objects) const;
  void apply(Outline& outline) const;
};

}  // namespace cytomill::slide

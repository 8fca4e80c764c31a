#pragma once

// A mosaic is a part of a slide, packed for a hardware JPEG decoder. That takes much longer to
// start on a file than to decode a small tile, so tiles are stacked into a few tall files, with a
// restart marker between them. Their coded data stay as they are, and give the planes that they
// would alone.

#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/jpeg/jpeg.h"
#include "core/image/rect.h"

namespace cytomill {

// What a slide's file says of all of a level's tiles.
struct JpegTiling {
  Shape tile;
  Subsampling subsampling{};
  bool is_rgb = false;  // The planes are red, green and blue, whatever the strips' headers imply.
};

struct Mosaic {
  struct Strip {
    std::pmr::string file;   // A PlainJpeg.
    std::vector<int> cells;  // The cells that its tiles belong in, from the top down.
  };

  JpegTiling tiling;
  // The tiles lie in a grid, whose cells are numbered in raster order. One with no tile is blank.
  int columns = 0;
  int rows = 0;
  Rect area{};  // The part of the grid that is wanted.
  std::vector<Strip> strips{};
};

// `tables` is a JPEG stream with those that the tiles leave out, or empty. `tiles` is by cell, and
// empty where there is none. It makes about `count` strips. Nothing if any tile is not a plain one
// that agrees with `tiling`, or if they are too small or too large to gain by it.
std::optional<std::vector<Mosaic::Strip>> stack_tiles(const JpegTiling& tiling,
                                                      std::string_view tables,
                                                      std::span<const std::string_view> tiles,
                                                      int count, std::pmr::memory_resource* memory);

}  // namespace cytomill

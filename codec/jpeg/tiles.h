#pragma once

// A part of a slide whose JPEG tiles have been read from its file, and not yet decoded.

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "codec/jpeg/plain.h"
#include "core/image/rect.h"

namespace cytomill {

// Tiles lie in a grid, whose cells are numbered in raster order.
struct JpegGrid {
  JpegFrame frame;  // What the slide's file says of every tile.
  int columns = 0;
  int rows = 0;
  Rect area{};  // The part of the grid that is wanted.
};

struct JpegTiles {
  JpegGrid grid;
  std::vector<std::optional<PlainJpeg>> cells{};  // One with no tile is blank.
  std::unique_ptr<char[]> scans{};                // The cells' scans are views of this.
};

// `shared_tables` is as for as_plain_jpeg(). `tiles` is by cell, and empty where there is none.
// Nothing if any tile is not a plain one that agrees with the grid's frame.
std::optional<JpegTiles> gather_jpeg_tiles(const JpegGrid& grid, std::string_view shared_tables,
                                           std::span<const std::string_view> tiles);

}  // namespace cytomill

#include "codec/jpeg/tiles.h"

#include <algorithm>

namespace cytomill {
namespace {

// A cell's tables take more memory than the pixels of a smaller tile.
constexpr int kLeastSide = 32;
// A tile is decoded whole, however little of it is wanted.
constexpr int kMostSide = 1024;
// The shared tables are read again for each tile.
constexpr std::size_t kMostTableBytes = 4096;

// TIFF readers take the colours from the file's tags, and ignore what a tile's own markers say.
bool agrees(const JpegFrame& tile, const JpegFrame& stated) {
  return tile.stored == stated.stored && tile.subsampling == stated.subsampling;
}

}  // namespace

std::optional<JpegTiles> gather_jpeg_tiles(const JpegGrid& grid, std::string_view shared_tables,
                                           std::span<const std::string_view> tiles) {
  const Shape& shape = grid.frame.stored;
  const auto [shorter, longer] = std::minmax(shape.width, shape.height);
  if (shorter < kLeastSide || longer > kMostSide || shared_tables.size() > kMostTableBytes)
    return std::nullopt;
  JpegTiles gathered{grid};
  gathered.cells.reserve(tiles.size());
  std::size_t bytes = 0;
  for (const std::string_view tile : tiles) {
    std::optional<PlainJpeg>& cell = gathered.cells.emplace_back();
    if (tile.empty()) continue;
    if (tile.size() > 2 * shape.bytes()) return std::nullopt;
    cell = as_plain_jpeg(tile, shared_tables);
    if (!cell || !agrees(cell->frame, grid.frame)) return std::nullopt;
    bytes += cell->scan.size();
  }
  gathered.scans = std::make_unique_for_overwrite<char[]>(bytes);
  char* next = gathered.scans.get();
  for (std::optional<PlainJpeg>& cell : gathered.cells) {
    if (!cell) continue;
    std::ranges::copy(cell->scan, next);
    cell->scan = {next, cell->scan.size()};
    next += cell->scan.size();
  }
  return gathered;
}

}  // namespace cytomill

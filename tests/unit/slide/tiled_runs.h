#pragma once

// Running a pipeline on an image as a slide in tiles, and in one piece to compare that with.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "slide/tile_executor.h"

namespace cytomill::test {

struct TileOptions {
  std::optional<int> overlap = 1000;
  bool geojson = false;
  std::uint64_t spool_bytes = std::uint64_t{1} << 30;
};

struct Tiled {
  Execution execution;
  std::string geojson;
  int passes;  // As planned, without those for tiles that run again.
  // These two are known only for a run on a back end's single lane.
  int widest_window = 0;
  std::map<std::string, std::int64_t> runs{};  // How often each step ran.
};

Tiled in_tiles(slide::TileExecutor& executor, const std::string& pipeline, const Image& image,
               int tile, const TileOptions& options = {});
Tiled in_tiles(Backend& backend, const std::string& pipeline, const Image& image, int tile,
               const TileOptions& options = {});

Plan whole_plan(const std::string& pipeline, const Image& image);
// On the reference.
Execution in_one_piece(const std::string& pipeline, const Image& image);

}  // namespace cytomill::test

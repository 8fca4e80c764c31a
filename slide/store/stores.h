#pragma once

// Intermediate results in the spool. Threads may put different tiles at once, and read once all
// have been put.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cpu/runs/run.h"
#include "slide/read/region_source.h"
#include "slide/store/spool.h"
#include "slide/tiling/grid.h"

namespace cytomill::slide {

using cpu::Run;

// An image or a mask in the spool. A tile that was not put reads as 0.
class PixelStore final : public RegionSource {
 public:
  PixelStore(SpoolFolder& folder, const Grid& grid, const Shape& shape)
      : file_(folder), grid_(grid), shape_(shape), offsets_(grid.count()) {}

  void put(int tile, const Image& pixels);
  [[nodiscard]] Image read(const Rect& area, std::pmr::memory_resource* memory) const override;

 private:
  SpoolFile file_;
  const Grid& grid_;
  Shape shape_;
  std::vector<std::optional<std::uint64_t>> offsets_;
};

// Runs in the whole image's coordinates, with labels that are their tile's own.
class RunStore {
 public:
  RunStore(SpoolFolder& folder, const Grid& grid)
      : file_(folder), grid_(grid), offsets_(grid.count()) {}

  // Stores a tile's runs, which are in raster order.
  void put(int tile, std::span<const Run> runs);
  // Reads a tile's runs, cut to `part`, which lies in that tile.
  [[nodiscard]] std::vector<Run> read(int tile, const Rect& part) const;

 private:
  // Where a tile's data are in the file: the index of each row's first run, and the runs.
  struct Offsets {
    std::uint64_t rows;
    std::uint64_t runs;
  };

  SpoolFile file_;
  const Grid& grid_;
  std::vector<std::optional<Offsets>> offsets_;
};

inline Run moved(const Run& run, int x, int y) {
  return {run.y + y, run.start + x, run.end + x, run.label};
}

// The part of a run that lies in `area`. Its length is 0 if there is none.
inline Run cut_to(const Rect& area, Run run) {
  run.start = std::max(run.start, area.left);
  run.end = std::min(run.end, area.right);
  if (run.y < area.top || run.y >= area.bottom || run.end < run.start) run.end = run.start;
  return run;
}

// Sets a run's pixels in a mask of `area`, in which it lies.
inline void draw(const Run& run, Image& mask, const Rect& area) {
  set_stretch(mask, run.y - area.top, run.start - area.left, run.end - area.left);
}

}  // namespace cytomill::slide

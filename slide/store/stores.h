#pragma once

// Intermediate results in the spool. Threads may put different tiles at once, and read once all
// have been put.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/image/run.h"
#include "slide/read/region_source.h"
#include "slide/store/spool.h"
#include "slide/tiling/grid.h"

namespace cytomill::slide {

// An image or a mask in the spool. A tile that was not put reads as 0.
class PixelStore final : public RegionSource {
 public:
  PixelStore(SpoolFolder& folder, const Grid& grid, const Shape& shape)
      : file_(folder), grid_(grid), shape_(shape), offsets_(grid.count()) {}

  void put(int tile, const Image& pixels);
  [[nodiscard]] bool has(int tile) const { return offsets_[tile].has_value(); }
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

  // Stores a tile's runs, which are in raster order, in place of any earlier ones.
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

inline Label highest_label(std::span<const Run> runs) {
  return runs.empty() ? 0 : std::ranges::max(runs, {}, &Run::label).label;
}

// Numbers the runs' labels from 1 with no gaps, in the same order. Returns the labels as they were.
std::vector<Label> replace_with_ranks(std::span<Run> runs);

// Sets a run's pixels in a mask of `area`, in which it lies.
inline void draw(const Run& run, Image& mask, const Rect& area) {
  set_stretch(mask, run.y - area.top, run.start - area.left, run.end - area.left);
}

}  // namespace cytomill::slide

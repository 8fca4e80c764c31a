#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "slide/output/level_transform.h"
#include "slide/read/region_source.h"
#include "slide/read/slide.h"
#include "slide/tiling/tile_workers.h"

namespace cytomill::slide {

// A region of a slide at one level, as an image of its own.
class View final : public RegionSource {
 public:
  // `region` is in the pixels of level 0, and lies inside it. The view has every pixel that it
  // touches.
  View(const Slide& slide, int level, const Rect& region);
  // The view of a region at the finest level where it has no more than `pixels`, or else at the
  // coarsest.
  static View fitting(const Slide& slide, const Rect& region, std::int64_t pixels);

  [[nodiscard]] int level() const { return level_; }
  [[nodiscard]] const Rect& area() const { return area_; }
  [[nodiscard]] Shape shape() const { return area_.shape(slide_.metadata().source.shape); }
  [[nodiscard]] LevelTransform transform() const {
    return {area_.corner(), slide_.metadata().levels[level_].downsample};
  }

  [[nodiscard]] Image read(const Rect& area, std::pmr::memory_resource* memory) const override {
    return slide_.read(level_, area.moved(area_.left, area_.top), memory);
  }
  [[nodiscard]] std::optional<JpegTiles> read_jpeg_tiles(const Rect& area) const override {
    return slide_.read_jpeg_tiles(level_, area.moved(area_.left, area_.top));
  }
  // Reads all of the view, which counts as one pass.
  [[nodiscard]] Image read_whole(TileWorkers& workers, std::pmr::memory_resource* memory) const;

 private:
  const Slide& slide_;
  int level_;
  Rect area_;
};

}  // namespace cytomill::slide

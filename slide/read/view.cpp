#include "slide/read/view.h"

#include <algorithm>
#include <cmath>

#include "slide/tiling/grid.h"

namespace cytomill::slide {

View::View(const Slide& slide, int level, const Rect& region) : slide_(slide), level_(level) {
  const Level& own = slide.metadata().levels[level];
  const auto first = [&](int at, int length) {
    return std::min(static_cast<int>(at / own.downsample), length - 1);
  };
  const auto end = [&](int at, int length) {
    return std::min(static_cast<int>(std::ceil(at / own.downsample)), length);
  };
  const Shape& finest = slide.metadata().source.shape;
  area_ = {
      first(region.left, own.shape.width), first(region.top, own.shape.height),
      region.right == finest.width ? own.shape.width : end(region.right, own.shape.width),
      region.bottom == finest.height ? own.shape.height : end(region.bottom, own.shape.height)};
}

View View::fitting(const Slide& slide, const Rect& region, std::int64_t pixels) {
  int level = 0;
  while (level + 1 < std::ssize(slide.metadata().levels) &&
         View(slide, level, region).area_.pixels() > pixels)
    ++level;
  return {slide, level, region};
}

Image View::read_whole(TileWorkers& workers, std::pmr::memory_resource* memory) const {
  // Each square takes about as long, however often it has to be halved.
  int side = 2048;
  for (int level = level_; !slide_.metadata().levels[level].is_stored; --level)
    side = std::max(side / 2, 16);
  const Grid grid(shape(), side);
  Image whole(shape(), memory);
  workers.run_pass(grid.count(), [&](int tile) {
    workers.timed("read", [&] {
      paste(read(grid.area(tile), std::pmr::new_delete_resource()), grid.area(tile).corner(), whole,
            {});
    });
  });
  return whole;
}

}  // namespace cytomill::slide

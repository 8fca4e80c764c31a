#pragma once

// Where a slide's progress and results go.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/image/rect.h"
#include "core/image/run.h"
#include "core/image/table.h"
#include "slide/read/slide.h"

namespace cytomill::slide {

// The side of the squares in which a result image is sent. Each message has a cost of its own, so
// masks, which are small, go in larger ones.
inline int result_tile_side(Type type) {
  return type == Type::kMask ? 2048 : 512;
}

struct Result {
  std::string name;
  Shape shape;
  Label object_count = 0;  // For labels, once they are complete.
};

// What the client is told before any tile: the slide's levels, and what will be processed.
struct SlideInfo {
  std::string format;
  std::vector<Level> levels;
  int level = 0;
  Rect area;  // The area to be processed, in that level.
  double pixel_size_um = 0;
  int tile = 0;  // 0 for one piece.
  int overlap = 0;
  std::vector<Result> results{};
};

struct Progress {
  int pass;  // From 1.
  int passes;
  double fraction;
};

// Takes a slide's results, as SlideResponse describes them. It may wait, and may throw. Several
// threads call it at once.
class ResultSink {
 public:
  virtual ~ResultSink() = default;

  virtual void begin(const SlideInfo& slide_info) = 0;
  virtual void progress(const Progress& progress) = 0;
  virtual void tile(const std::string& name, Point corner, const Image& pixels) = 0;
  // A tile of labels, as the runs in that area, in raster order.
  virtual void labels(const std::string& name, const Rect& area, std::span<const Run> runs) = 0;
  virtual void rows(const std::string& name, const Table& rows) = 0;
  virtual void geojson(std::string_view text) = 0;
};

}  // namespace cytomill::slide

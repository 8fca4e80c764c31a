#pragma once

// The steps that give the partial results of a slide's tile. No pipeline can name them: slide/ adds
// them to a tile's program, and joins what they return.
//
//   count_bins      an image's Counts
//   sum_samples     an image's Moments
//   steepest_slope  canny's largest strength in the tile
//   flood           the mask's pixels that are 8-connected to a second mask, or else to its rim
//   find_runs       a label image's runs, in raster order
//   measure_tile    the TileObjects of measure, filter or paint, with that step's operands

#include <cstdint>
#include <optional>
#include <vector>

#include "core/image/partial.h"
#include "core/math/sample_bins.h"
#include "pipeline/language/program.h"

namespace cytomill {

Catalogue partial_steps();

// What filter makes of an object. It is the only column of TileObjects::cells in that case.
inline constexpr double kObjectIsDropped = 1;
inline constexpr double kObjectIsKept = 2;

// What such a step needs besides its operands and arguments.
struct PartialRequest {
  // The tile's own pixels among those of the input, and where the input's top left lies in the
  // slide.
  Rect inner{};
  Point corner{};
  SampleBins bins{};

  // The rest is for measure_tile. The columns are those of the whole slide's table.
  Measurements columns{};
  bool needs_perimeter = false;
  bool needs_thickness = false;
  std::optional<Criteria> criteria{};
  // By label, which of the objects are known to have pixels in other tiles. It may be empty.
  std::vector<std::uint8_t> lies_elsewhere{};

  [[nodiscard]] Rect tile() const { return inner.moved(corner.x, corner.y); }
  [[nodiscard]] int column_count() const { return criteria ? 1 : columns.count(); }
  // Whether an object's sums go to the host, to be joined with those of other tiles.
  [[nodiscard]] bool is_cut(Label label, const ShapeSums& sums) const;
  // The cells of an object whose parts have all been joined. It reorders the samples.
  [[nodiscard]] std::vector<double> row_of(CutObject& object) const;
};

// Whether an object's box, in the slide's coordinates, reaches a side of the tile.
CYTOMILL_HOST_DEVICE inline bool touches_rim(const ShapeSums& sums, const Rect& tile) {
  return static_cast<int>(~sums.extremes[ShapeSums::kLeft]) == tile.left ||
         static_cast<int>(~sums.extremes[ShapeSums::kTop]) == tile.top ||
         static_cast<int>(sums.extremes[ShapeSums::kRight]) + 1 == tile.right ||
         static_cast<int>(sums.extremes[ShapeSums::kBottom]) + 1 == tile.bottom;
}

// The pixels of a step's input that count, and where its top left lies. A step that is no partial
// one has the whole image as its one tile.
Rect counted_area(const Step& step);
Point corner_of(const Step& step);

}  // namespace cytomill

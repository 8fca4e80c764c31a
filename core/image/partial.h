#pragma once

// What a back end returns for one tile of a slide. All of it is exact, so tiles can be joined in
// any order.

#include <cstdint>
#include <variant>
#include <vector>

#include "core/image/run.h"
#include "core/math/objects.h"

namespace cytomill {

// A histogram. No image that a back end holds has as many as 2^32 samples.
using Counts = std::vector<std::uint32_t>;

// What one tile, or several, hold of an object that may go on in others.
struct CutObject {
  Label label = 0;
  ShapeSums shape{};
  std::vector<Moments> intensities{};
  // Its pixels' samples for each channel, and their parents, if the table needs those. They are in
  // no order.
  std::vector<std::vector<float>> samples{};
  std::vector<Label> parents{};
};

struct TileObjects {
  // One whole column after another, with a row for each label from 1. The first column is 0 for a
  // label that has no pixel in the tile. Beyond that, a cut object's cells mean nothing.
  std::vector<double> cells;
  std::vector<CutObject> cut{};  // In the order of their labels.
};

using Partial = std::variant<Counts, Moments, double, std::vector<Run>, TileObjects>;

void join(const Moments& part, Moments& whole);
void join(const ShapeSums& part, ShapeSums& whole);
void join(const CutObject& part, CutObject& whole);

}  // namespace cytomill

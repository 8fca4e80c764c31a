#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/cancellation.h"
#include "core/math/distance.h"
#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

Outcome distance(const StepContext& context) {
  Image result = Image::zeros(context.step.shape);
  const Rows<float> rows = result.rows<float>();
  find_distances(context.input(),
                 [&](Point p, std::int64_t square) { rows[p] = distance_from_square(square); });
  return {std::move(result)};
}

Scratch distance_scratch(const Step& step) {
  return {static_cast<double>(step.shape.bytes())};
}

}  // namespace

void find_distances(const Image& image, const std::function<void(Point, std::int64_t)>& take) {
  const LabelView objects = image.labels();
  const int width = image.width();
  Image along_rows(image.shape().plane(kTypeOf<int>));
  for (int y = 0; y < image.height(); ++y) {
    cancellation_point(width);
    for (int start = 0, end = 0; start < width; start = end) {
      while (end < width && objects[{end, y}] == objects[{start, y}]) ++end;
      for (int x = start; x < end; ++x) {
        along_rows.row<int>(y)[x] =
            std::min(start > 0 ? x - start + 1 : kEndless, end < width ? end - x : kEndless);
      }
    }
  }
  // Columns take turns, so their stacks may overlap.
  std::vector<int> stack(image.height() + width);
  for (int x = 0; x < width; ++x) {
    cancellation_point(image.height());
    ColumnDistances{objects, along_rows.rows<const int>(), {stack.data(), 1, width, 0}, x}.find(
        take);
  }
}

std::vector<StepEntry> steps_in_distance() {
  return {{"distance", distance, distance_scratch}};
}

}  // namespace cytomill::reference

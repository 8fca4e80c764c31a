#include "core/image/components.h"

#include <algorithm>
#include <vector>

#include "core/base/cancellation.h"

namespace cytomill {

Labelling find_components(const LabelView& pixels, int connectivity) {
  Labelling found{Image::zeros({Type::kLabels, pixels.rows.width, pixels.rows.height})};
  const Rows<Label> labels = found.labels.rows<Label>();
  std::vector<Point> unvisited;
  const auto claim = [&](Point p) {
    labels[p] = found.count;
    unvisited.push_back(p);
  };
  for_each_point(found.labels.shape(), [&](Point first) {
    const Label own = pixels[first];
    if (own == 0 || labels[first] != 0) return;
    ++found.count;
    claim(first);
    while (!unvisited.empty()) {
      cancellation_point();
      const Point p = unvisited.back();
      unvisited.pop_back();
      for (int side = 0; side < connectivity; ++side) {
        const Point q = beside(p, side);
        if (pixels[q] == own && labels[q] == 0) claim(q);
      }
    }
  });
  return found;
}

Label highest_label(const Image& labels) {
  Label highest = 0;
  for (int y = 0; y < labels.height(); ++y) {
    const auto* row = labels.row<Label>(y);
    highest = std::max(highest, *std::max_element(row, row + labels.width()));
  }
  return highest;
}

}  // namespace cytomill

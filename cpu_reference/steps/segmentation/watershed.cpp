// watershed, with a priority queue.

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "cpu_reference/kernels/heights.h"
#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

// Pixels are visited in order of arrival. The first neighbour to reach a pixel is then an earliest
// one, and by the pixel's own turn, all that are earlier have their labels.
Outcome watershed(const StepContext& context) {
  const Image keys = heights_of(context.input(), context.step.arguments.flag("invert"));
  const Heights heights = keys.rows<const std::uint32_t>();
  const LabelView markers = context.operand("markers")->labels();
  const LabelView mask = mask_of(context);
  Image result = Image::zeros(context.step.shape);
  const Rows<Label> labels = result.rows<Label>();

  using Visit = std::pair<Arrival, std::uint32_t>;
  std::priority_queue<Visit, std::vector<Visit>, std::greater<>> waiting;
  std::vector<Arrival> arrivals;
  arrivals.reserve(result.shape().pixels());
  for_each_point(result.shape(), [&](Point) { arrivals.push_back(kNever); });
  const auto arrival_at = [&](Point p) {
    return labels.contains(p) ? arrivals[labels.index_of(p)] : kNever;
  };
  const auto reach = [&](Point p, Arrival when) {
    arrivals[labels.index_of(p)] = when;
    waiting.emplace(when, labels.index_of(p));
  };
  for_each_point(result.shape(), [&](Point p) {
    if (markers[p] != 0 && mask[p] != 0) reach(p, arrival(heights[p], 0));
  });
  while (!waiting.empty()) {
    cancellation_point();
    const auto [when, index] = waiting.top();
    waiting.pop();
    const Point p = labels.point_of(index);
    labels[p] = markers[p] != 0 ? markers[p] : labels[earliest_neighbor(p, arrival_at)];
    for (int side = 0; side < 4; ++side) {
      const Point q = beside(p, side);
      if (mask[q] != 0 && arrival_at(q) == kNever) {
        reach(q, std::max(when + 1, arrival(heights[q], 1)));
      }
    }
  }
  return counted(std::move(result));
}

// Each pixel has a height and an arrival, and all may wait in the queue at once.
Scratch watershed_scratch(const Step& step) {
  return {(4 + 8 + 3 * 16) * framed_pixels_of(step)};
}

}  // namespace

std::vector<StepEntry> steps_in_watershed() {
  return {{"watershed", watershed, watershed_scratch}};
}

}  // namespace cytomill::reference

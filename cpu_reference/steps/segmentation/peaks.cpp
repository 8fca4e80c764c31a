// peaks.

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "core/base/cancellation.h"
#include "core/base/disjoint_sets.h"
#include "core/math/flood.h"
#include "cpu_reference/kernels/heights.h"
#include "cpu_reference/step_table.h"
#include "pipeline/steps/morphology.h"

namespace cytomill::reference {
namespace {

// Finds the peaks by prominence, with union-find: pixels are added from the highest down, and each
// connected island is known by a highest pixel. When two islands meet, the pixel between them is
// their saddle, which settles whether the lower one is a peak.
Image tops_that_stand_out(const Shape& shape, const Heights& heights, const LabelView& mask,
                          double height) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> order;
  for_each_point(shape, [&](Point p) {
    if (mask[p] != 0) order.emplace_back(heights[p], heights.index_of(p));
  });
  cancellable_sort(order, std::greater());

  const auto top_of = [&](std::uint32_t index) { return heights[heights.point_of(index)]; };
  DisjointSets islands(shape.pixels());
  DisjointSets equal_tops(shape.pixels());  // They are all peaks, or none is.
  std::vector<bool> is_dry(shape.pixels());
  std::vector<bool> is_peak(shape.pixels(), true);
  for (const auto& [level, index] : order) {
    cancellation_point();
    is_dry[index] = true;
    for (int side = 0; side < 8; ++side) {
      const Point q = beside(heights.point_of(index), side);
      if (mask[q] == 0 || !is_dry[heights.index_of(q)]) continue;
      std::uint32_t higher = islands.root(heights.index_of(q));
      std::uint32_t lower = islands.root(index);
      if (top_of(higher) < top_of(lower)) std::swap(higher, lower);
      if (top_of(higher) > top_of(lower)) {
        is_peak[lower] = stands_out(top_of(lower), level, height);
      } else {
        equal_tops.join(higher, lower);
      }
      islands.join(higher, lower);
    }
  }
  return mask_where(shape, [&](Point p) {
    return mask[p] != 0 && is_peak[equal_tops.root(heights.index_of(p))];
  });
}

Image tops_within_disk(const Image& input, const Heights& heights, const LabelView& mask,
                       int radius) {
  const Image highest = heights_of(apply_morphology(input, disk_dilation(radius)), false);
  return mask_where(input.shape(), [&](Point p) {
    return mask[p] != 0 && heights[p] == highest.row<std::uint32_t>(p.y)[p.x];
  });
}

void give_each_part_a_peak(const Heights& heights, const LabelView& mask, Image& peaks) {
  const Labelling parts = find_components(mask, 4);
  const LabelView part_at = parts.labels.labels();
  std::vector<std::uint32_t> tops(parts.count + 1);
  std::vector<bool> has_peak(parts.count + 1);
  for_each_point(peaks.shape(), [&](Point p) {
    tops[part_at[p]] = std::max(tops[part_at[p]], heights[p]);
    if (peaks.is_set(p.x, p.y)) has_peak[part_at[p]] = true;
  });
  for_each_point(peaks.shape(), [&](Point p) {
    const Label part = part_at[p];
    if (part != 0 && !has_peak[part] && heights[p] == tops[part]) peaks.set(p.x, p.y);
  });
}

Outcome peaks(const StepContext& context) {
  const Arguments& arguments = context.step.arguments;
  const Image keys = heights_of(context.input(), false);
  const Heights heights = keys.rows<const std::uint32_t>();
  const LabelView mask = mask_of(context);
  Image result =
      arguments.has("radius")
          ? tops_within_disk(context.input(), heights, mask, arguments.integer("radius"))
          : tops_that_stand_out(context.step.shape, heights, mask, arguments.number("height"));
  give_each_part_a_peak(heights, mask, result);
  return {std::move(result)};
}

// Each pixel has a height. Then the heights are sorted, or the mask's parts are labelled.
Scratch peaks_scratch(const Step& step) {
  return {(4 + 7 + kUnvisitedBytes) * framed_pixels_of(step)};
}

}  // namespace

std::vector<StepEntry> steps_in_peaks() {
  return {{"peaks", peaks, peaks_scratch}};
}

}  // namespace cytomill::reference

// fill_holes and cutout.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "cpu_reference/step_table.h"
#include "pipeline/steps/cutout.h"

namespace cytomill::reference {
namespace {

// As cut_out describes them.
struct MaskOperations {
  template <class Logic>
  static Image combine(const Image& a, const Image& b, const Logic& logic) {
    return mask_where(a.shape(),
                      [&](Point p) { return logic(a.is_set(p.x, p.y), b.is_set(p.x, p.y)); });
  }

  static Image complement(const Image& a) {
    return mask_where(a.shape(), [&](Point p) { return !a.is_set(p.x, p.y); });
  }
  static Image both(const Image& a, const Image& b) { return combine(a, b, std::logical_and()); }
  static Image either(const Image& a, const Image& b) { return combine(a, b, std::logical_or()); }
  static Image without(const Image& a, const Image& b) { return combine(a, b, std::greater()); }

  static Image any_within(const Image& a, int before, int after) {
    const auto along = [&](const Image& from, int lines, int length, const auto& point) {
      Image result = Image::zeros(from.shape());
      const LabelView pixels = from.labels();
      for (int line = 0; line < lines; ++line) {
        int last_set = -before - after - 1;
        for (int i = -after; i < length; ++i) {
          if (pixels[point(line, i + after)] != 0) last_set = i + after;
          if (i >= 0 && last_set >= i - before) result.set(point(line, i).x, point(line, i).y);
        }
      }
      return result;
    };
    const Image wider = along(a, a.height(), a.width(), [](int y, int x) { return Point{x, y}; });
    return along(wider, a.width(), a.height(), [](int x, int y) { return Point{x, y}; });
  }

  static Image nearest(const Image& a, Point to) {
    const auto square = [to](Point p) {
      return std::int64_t{p.x - to.x} * (p.x - to.x) + std::int64_t{p.y - to.y} * (p.y - to.y);
    };
    std::optional<Point> best;
    for_each_point(a.shape(), [&](Point p) {
      if (a.is_set(p.x, p.y) && (!best || square(p) < square(*best))) best = p;
    });
    Image result = Image::zeros(a.shape());
    if (best) result.set(best->x, best->y);
    return result;
  }

  static Image connected(const Image& a, const Image& b) {
    const Labelling parts = find_components(a.labels(), 4);
    const LabelView part_at = parts.labels.labels();
    std::vector<bool> is_kept(parts.count + 1);
    for_each_point(a.shape(), [&](Point p) {
      if (b.is_set(p.x, p.y)) is_kept[part_at[p]] = part_at[p] != 0;
    });
    return mask_where(a.shape(), [&](Point p) -> bool { return is_kept[part_at[p]]; });
  }

  static Image fill_holes(const Image& a) {
    const Image border = mask_where(a.shape(), [&](Point p) {
      return p.x == 0 || p.y == 0 || p.x == a.width() - 1 || p.y == a.height() - 1;
    });
    return complement(connected(complement(a), border));
  }
};

Outcome fill_holes(const StepContext& context) {
  return {MaskOperations::fill_holes(context.input())};
}

Outcome cutout(const StepContext& context) {
  Image mask = cut_out(MaskOperations{}, context.input(), context.step.arguments);
  double area = 0;
  for_each_point(mask.shape(), [&](Point p) { area += mask.is_set(p.x, p.y) ? 1 : 0; });
  return {std::move(mask), {{"area", area}}};
}

// For a step that holds that many masks at once, and labels the parts of one.
template <int kMasks>
Scratch masks_scratch(const Step& step) {
  return {kMasks * bytes_of(step) + (4 + kUnvisitedBytes) * framed_pixels_of(step)};
}

}  // namespace

std::vector<StepEntry> steps_in_holes() {
  return {{"fill_holes", fill_holes, masks_scratch<3>}, {"cutout", cutout, masks_scratch<16>}};
}

}  // namespace cytomill::reference

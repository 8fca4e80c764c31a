// Exact distances in two parts. Sweeps down and up give each pixel its depth: the distance to its
// object's end within its column. Each row then finds the least of depth^2 + dx^2 along itself.

#include "cpu/steps/segmentation/distance.h"

#include <algorithm>
#include <utility>

#include "core/base/cancellation.h"
#include "core/math/distance.h"
#include "cpu/kernels/words.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/objects.h"
#include "cpu/simd/points.h"

namespace cytomill::cpu {
namespace {

// Sweeps down and then up, in strips of columns that start on words of a mask. make_sweep(left,
// right) gives the function of (y, before), where `before` is the row swept last, or -1.
template <class MakeSweep>
void sweep_columns(Workspace& workspace, const Shape& shape, const MakeSweep& make_sweep) {
  // As if they overlapped, so that strips stay wide enough for the memory's prefetching.
  constexpr int kReach = 4;
  const std::vector<Band> strips = workspace.bands(word_count(shape.width), shape.pixels(), kReach);
  workspace.for_each(strips, [&](Band strip) {
    auto sweep_row =
        make_sweep(strip.first * kWordBits, std::min(strip.end * kWordBits, shape.width));
    const auto sweep = [&](int y, int before) {
      cancellation_point(shape.width);
      sweep_row(y, before);
    };
    for (int y = 0; y < shape.height; ++y) sweep(y, y - 1);
    for (int y = shape.height - 2; y >= 0; --y) sweep(y, y + 1);
  });
}

// Deepens `count` pixels of row y from x on. Nothing ends an object at the image's border.
void deepen(const Label* labels, const Label* labels_before, const Rows<int>& depths, Point from,
            int before, int count) {
  if (before < 0) {
    std::transform(labels, labels + count, &depths[from],
                   [](Label label) { return label != 0 ? kEndless : 0; });
  } else {
    simd::objects().deepen(labels, labels_before, depths[before] + from.x, before > from.y, count,
                           &depths[from]);
  }
}

// The second part, for one row at a time.
class RowSearch {
 public:
  explicit RowSearch(const Shape& shape)
      : width_(shape.width),
        height_(shape.height),
        squares_(width_ + 2 * simd::kNear + simd::kMostShortLanes, simd::kNearSquared),
        nearest_(width_ + simd::kMostShortLanes) {}

  // Finds nearest() from `start` to `end`, which border on other objects or on the image's sides.
  // Returns the highest. Where it is kNearSquared or more, only look_far() knows the answer.
  int look_near(const int* depths, int start, int end) {
    cancellation_point(end - start);
    const auto is_deep = [](int depth) { return depth >= simd::kNear; };
    if (end - start == width_ && std::all_of(depths, depths + width_, is_deep)) {
      std::ranges::fill(nearest_, simd::kNearSquared);
      return simd::kNearSquared;
    }
    std::int16_t* squares = &squares_[simd::kNear];
    simd::objects().square_depths(depths + start, end - start, squares + start);
    if (start > 0) squares[start - 1] = 0;
    if (end < width_) squares[end] = 0;
    return simd::objects().look_along_row(squares + start, end - start, &nearest_[start]);
  }

  [[nodiscard]] const std::int16_t* nearest() const { return nearest_.data(); }

  // Calls take(x, squared distance) along one run. The shared formula sees the row as a column.
  template <class Take>
  void look_far(const int* depths, int start, int end, const Take& take) {
    stack_.resize(width_);
    const ColumnDistances transposed{LabelView::everywhere(height_, width_),
                                     {depths, 1, 1, width_},
                                     {stack_.data(), 1, 1, width_},
                                     0};
    transposed.find_in_stretch(start, end,
                               [&](Point p, std::int64_t square) { take(p.y, square); });
  }

 private:
  int width_;
  int height_;
  std::vector<std::int16_t> squares_;
  std::vector<std::int16_t> nearest_;
  std::vector<int> stack_;
};

std::int64_t deepest_in(RowSearch& search, const int* depths, const Run& run, const Rect& counted) {
  const int first = std::max(run.start, counted.left);
  const int end = std::min(run.end, counted.right);
  if (first >= end) return 0;
  std::int64_t deepest = search.look_near(depths, run.start, run.end);
  if (end - first < run.length()) {
    deepest = *std::max_element(search.nearest() + first, search.nearest() + end);
  }
  if (deepest < simd::kNearSquared) return deepest;
  deepest = 0;
  search.look_far(depths, run.start, run.end, [&](int x, std::int64_t square) {
    if (x >= first && x < end) deepest = std::max(deepest, square);
  });
  return deepest;
}

// Overwrites a mask's row of depths with its distances.
void finish_row(RowSearch& search, Image& image, int y, std::vector<int>& copy) {
  const int width = image.width();
  const bool is_all_near = search.look_near(image.row<int>(y), 0, width) < simd::kNearSquared;
  if (!is_all_near) copy.assign(image.row<int>(y), image.row<int>(y) + width);
  auto* distances = image.row<float>(y);
  const std::int16_t* nearest = search.nearest();
  simd::objects().take_roots(nearest, width, distances);
  for (int x = 0; x < width && !is_all_near; ++x) {
    if (nearest[x] < simd::kNearSquared) continue;
    int start = x;
    while (start > 0 && nearest[start - 1] != 0) --start;
    while (x < width && nearest[x] != 0) ++x;
    search.look_far(copy.data(), start, x, [&](int at, std::int64_t square) {
      distances[at] = distance_from_square(square);
    });
  }
}

Outcome distance(const StepContext& context) {
  Workspace& workspace = context.workspace();
  const Image& mask = context.image();
  // It holds the depths first.
  Image result = workspace.image(context.step.shape);
  const Rows<int> depths = result.rows<int>();
  sweep_columns(workspace, mask.shape(), [&](int left, int right) {
    const int count = right - left;
    return [&, left, count, labels = std::vector<Label>(count)](int y, int before) mutable {
      simd::points().unpack(mask.row<Word>(y) + left / kWordBits, count, Type::kLabels,
                            labels.data());
      // A mask needs no labels of the row before: its depths are 0 wherever those would differ.
      deepen(labels.data(), labels.data(), depths, {left, y}, before, count);
    };
  });
  workspace.for_each(workspace.bands(mask.shape()), [&](Band band) {
    RowSearch search(mask.shape());
    std::vector<int> copy;
    for (int y = band.first; y < band.end; ++y) finish_row(search, result, y, copy);
  });
  return {std::move(result)};
}

}  // namespace

std::vector<std::int64_t> deepest_squares(Workspace& workspace, const Image& labels,
                                          const Runs& runs, const Rect& counted) {
  // Only the objects' pixels are touched.
  Image buffer = workspace.image(labels.shape());
  const Rows<int> depths = buffer.rows<int>();
  sweep_columns(workspace, labels.shape(), [&](int left, int right) {
    return [&, left, right](int y, int before) {
      const std::span<const Run> row = runs.row(y);
      for (auto run = std::ranges::upper_bound(row, left, {}, &Run::end);
           run != row.end() && run->start < right; ++run) {
        const int x = std::max(run->start, left);
        deepen(labels.row<Label>(y) + x, labels.row<Label>(std::max(before, 0)) + x, depths, {x, y},
               before, std::min(run->end, right) - x);
      }
    };
  });

  std::vector<std::int64_t> deepest(runs.all().size());
  workspace.for_each(workspace.bands(labels.shape()), [&](Band band) {
    RowSearch search(labels.shape());
    for (int y = std::max(band.first, counted.top); y < std::min(band.end, counted.bottom); ++y) {
      for (const Run& run : runs.row(y)) {
        deepest[runs.index_of(run)] = deepest_in(search, depths[y], run, counted);
      }
    }
  });
  return deepest;
}

std::vector<StepEntry> steps_in_distance() {
  return {{"distance", distance, Reads::kWholeImage}};
}

}  // namespace cytomill::cpu

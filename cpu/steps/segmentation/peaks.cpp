// peaks. The reference sorts every pixel by height. Here each pixel first climbs to the top of its
// hill, so only the saddles between hills have to be sorted.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/base/cancellation.h"
#include "core/base/disjoint_sets.h"
#include "cpu/kernels/padded_heights.h"
#include "cpu/runtime/step_table.h"

namespace cytomill::cpu {
namespace {

using Cell = PaddedHeights::Cell;

class Hills {
 public:
  Hills(Workspace& workspace, const PaddedHeights& land, const Shape& shape)
      : land_(land), hills_(workspace, land.cells()) {
    workspace.for_each_row(shape, [&](int y) {
      for (const Run& run : land.runs().row(y)) point_uphill(run);
    });
    // No cell has the highest bit, so that can mark one whose hill is known.
    for (const Run& run : land.runs().all()) {
      land.for_each_cell(run, [&](Cell cell, Point) { climb(cell); });
    }
  }

  // Only for cells in the mask.
  [[nodiscard]] std::uint32_t at(Cell cell) const { return hills_[cell] & ~kKnown; }
  // By hill.
  [[nodiscard]] const std::vector<std::uint32_t>& tops() const { return tops_; }

 private:
  static constexpr std::uint32_t kKnown = 1U << 31;

  // Of equal heights, the later cell counts as higher, so no path is a circle.
  void point_uphill(const Run& run) {
    std::array<Cell, 8> steps{};
    for (int side = 0; side < 8; ++side) steps[side] = land_.step(side);
    const auto rank = [&](Cell cell) { return std::uint64_t{land_.height(cell)} << 32 | cell; };
    land_.for_each_cell(run, [&](Cell cell, Point) {
      std::uint64_t highest = rank(cell);
      for (const Cell step : steps) highest = std::max(highest, rank(cell + step));
      hills_[cell] = static_cast<Cell>(highest);
    });
  }

  void climb(Cell start) {
    Cell end = start;
    while ((hills_[end] & kKnown) == 0 && hills_[end] != end) end = hills_[end];
    if (hills_[end] == end) {
      hills_[end] = kKnown | static_cast<std::uint32_t>(tops_.size());
      tops_.push_back(land_.height(end));
    }
    while (start != end) start = std::exchange(hills_[start], hills_[end]);
  }

  const PaddedHeights& land_;
  Buffer<std::uint32_t> hills_;
  std::vector<std::uint32_t> tops_;
};

struct Pass {
  std::uint32_t level;
  std::uint32_t a;
  std::uint32_t b;
};

// The highest first. Only the highest between two hills matters, and a small table of those seen
// lately drops most of the rest.
std::vector<Pass> passes_between(const PaddedHeights& land, const Hills& hills) {
  constexpr std::uint32_t kRemembered = 4096;
  std::vector<std::size_t> lately(kRemembered);
  std::vector<Pass> passes = {{}};
  const auto add = [&](Pass pass) {
    std::size_t& index = lately[(pass.a * 61 + pass.b) % kRemembered];
    if (passes[index].a == pass.a && passes[index].b == pass.b) {
      passes[index].level = std::max(passes[index].level, pass.level);
    } else {
      index = passes.size();
      passes.push_back(pass);
    }
  };
  const std::array<Cell, 4> earlier = {land.step(0), land.step(1), land.step(4), land.step(5)};
  for (const Run& run : land.runs().all()) {
    land.for_each_cell(run, [&](Cell cell, Point) {
      for (const Cell step : earlier) {
        const Cell other = cell + step;
        if (land.height(other) == 0 || hills.at(other) == hills.at(cell)) continue;
        add({std::min(land.height(cell), land.height(other)),
             std::min(hills.at(cell), hills.at(other)), std::max(hills.at(cell), hills.at(other))});
      }
    });
  }
  passes.erase(passes.begin());
  cancellable_sort(passes, [](const Pass& a, const Pass& b) { return a.level > b.level; });
  return passes;
}

// By hill. As in the reference, an island goes by a highest hill, and equal ones share their fate.
std::vector<bool> hills_that_stand_out(const PaddedHeights& land, const Hills& hills,
                                       double height) {
  const std::vector<std::uint32_t>& tops = hills.tops();
  DisjointSets islands(tops.size());
  DisjointSets equal_tops(tops.size());
  std::vector<bool> is_peak(tops.size(), true);
  for (const Pass& pass : passes_between(land, hills)) {
    cancellation_point();
    std::uint32_t higher = islands.root(pass.a);
    std::uint32_t lower = islands.root(pass.b);
    if (tops[higher] < tops[lower]) std::swap(higher, lower);
    if (tops[higher] > tops[lower]) {
      is_peak[lower] = stands_out(tops[lower], pass.level, height);
    } else {
      equal_tops.join(higher, lower);
    }
    islands.join(higher, lower);
  }
  for (std::uint32_t hill = 0; hill < tops.size(); ++hill) {
    is_peak[hill] = is_peak[equal_tops.root(hill)];
  }
  return is_peak;
}

// Sets the pixels of the mask for which is_peak(cell, point) holds.
template <class Test>
Image peaks_where(const StepContext& context, const PaddedHeights& land, const Test& is_peak) {
  Image result = context.workspace().zeros(context.step.shape);
  context.workspace().for_each_row(result.shape(), [&](int y) {
    for (const Run& run : land.runs().row(y)) {
      land.for_each_cell(run, [&](Cell cell, Point p) {
        if (is_peak(cell, p)) result.set(p.x, p.y);
      });
    }
  });
  return result;
}

Image tops_that_stand_out(const StepContext& context, const PaddedHeights& land, double height) {
  const Hills hills(context.workspace(), land, context.step.shape);
  const std::vector<bool> is_peak = hills_that_stand_out(land, hills, height);
  return peaks_where(context, land, [&](Cell cell, Point) {
    return land.height(cell) == hills.tops()[hills.at(cell)] && is_peak[hills.at(cell)];
  });
}

Image tops_within_disk(const StepContext& context, const PaddedHeights& land, int radius) {
  const Image highest =
      compute(convert(apply_morphology(context.input, disk_dilation(radius)), Type::kF32));
  const Rows<const float> levels = highest.rows<float>();
  return peaks_where(context, land, [&](Cell cell, Point p) {
    return land.height(cell) == height_key(levels[p], false);
  });
}

void give_each_part_a_peak(const PaddedHeights& land, Image& peaks) {
  const Label parts = land.runs().highest_label();
  for (Label part = 1; part <= parts; ++part) {
    bool has_peak = false;
    std::uint32_t top = 0;
    land.for_each_cell(part, [&](Cell cell, Point p) {
      has_peak = has_peak || peaks.is_set(p.x, p.y);
      top = std::max(top, land.height(cell));
    });
    if (has_peak) continue;
    land.for_each_cell(part, [&](Cell cell, Point p) {
      if (land.height(cell) == top) peaks.set(p.x, p.y);
    });
  }
}

Outcome peaks(const StepContext& context) {
  const Arguments& arguments = context.step.arguments;
  const PaddedHeights land(context, false);
  Image result = arguments.has("radius")
                     ? tops_within_disk(context, land, arguments.integer("radius"))
                     : tops_that_stand_out(context, land, arguments.number("height"));
  // With no mask, the highest pixels are peaks already.
  if (context.operand("mask") != nullptr) give_each_part_a_peak(land, result);
  return {std::move(result)};
}

BandScratch peaks_scratch(const Step& step) {
  // Each pixel has a height, and the mask has its runs.
  constexpr double kHeightsBytes = 4 + (kRunBytes + 8) / 2;
  // Each pixel has its hill, and there are the passes between hills.
  constexpr double kHillBytes = 4 + 44;
  if (!step.arguments.has("radius")) return {(kHeightsBytes + kHillBytes) * framed_pixels_of(step)};
  return {(kHeightsBytes + 4) * framed_pixels_of(step),
          ring_of(step.input_shape(), kernel_size_of(step))};
}

}  // namespace

std::vector<StepEntry> steps_in_peaks() {
  return {{"peaks", peaks, Reads::kWholeImage, peaks_scratch}};
}

}  // namespace cytomill::cpu

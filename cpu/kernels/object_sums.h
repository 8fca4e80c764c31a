#pragma once

#include <algorithm>
#include <vector>

#include "cpu/runs/runs.h"
#include "cpu/runs/sums.h"
#include "cpu/shared.h"
#include "cpu/steps/segmentation/distance.h"
#include "pipeline/steps/objects.h"
#include "pipeline/steps/partials.h"

namespace cytomill::cpu {

// The sums of each object of a step's input, over the channels of its other operands. In a tile,
// only its own pixels count.
class ObjectSums {
 public:
  struct Wants {
    bool perimeter;
    bool thickness;
  };

  ObjectSums(const StepContext& context, Wants wants)
      : context_(context),
        wants_(wants),
        runs_(context.workspace(), context.image()),
        count_(runs_.highest_label()) {
    announce_objects(context.step, count_);
    const Rect counted = counted_area(context.step);
    if (wants.thickness)
      deepest_ = deepest_squares(context.workspace(), context.image(), runs_, counted);
    if (!context.step.partial) return;
    for (Run& run : runs_.all()) {
      run = run.cut_to(counted);
      if (run.length() == 0) run.label = 0;
    }
  }

  // The highest label. Some below it may have no object.
  [[nodiscard]] Label count() const { return count_; }
  Runs& runs() { return runs_; }

  using Indices = std::span<const std::uint32_t>;

  // Calls take(label, sums, intensities, runs) for each object, on several threads. `intensities`
  // has one for each channel, and `runs` are indices into runs().
  template <class Take>
  void for_each(const Take& take) const {
    const RunsByLabel objects(context_.workspace(), runs_.all(), count_);
    const int channels = measurements(context_.step).summed_channels();
    const std::span<const Data* const> images = context_.others.first(summed_images(context_.step));
    objects.for_each([&](Label label) {
      if (objects[label].empty()) return;
      std::vector<Moments> intensities(channels);
      Moments* next = intensities.data();
      for (const Data* operand : images) {
        add_intensities(runs_.all(), objects[label], std::get<Image>(*operand), next);
        next += std::get<Image>(*operand).channels();
      }
      take(label, shape_of(objects[label]), intensities.data(), objects[label]);
    });
  }

 private:
  [[nodiscard]] ShapeSums shape_of(Indices object) const {
    ShapeSums sums{};
    std::uint64_t& depth = sums.extremes[ShapeSums::kDepth];
    for (const std::uint32_t index : object) {
      add_run(runs_.all()[index].moved(corner_), sums);
      if (wants_.perimeter) add_outline(runs_.all()[index], context_.image(), sums);
      if (wants_.thickness) depth = std::max<std::uint64_t>(depth, deepest_[index]);
    }
    return sums;
  }

  const StepContext& context_;
  Wants wants_;
  Point corner_ = corner_of(context_.step);
  Runs runs_;
  Label count_;
  std::vector<std::int64_t> deepest_;
};

// Each run has its place in its object, or its depth. Only one object's sums exist at a time.
inline BandScratch object_sums_scratch(const Step& step, bool with_thickness) {
  const double depths = with_thickness ? bytes_of(step) : 0;
  return {depths + (kRunBytes + (with_thickness ? 8 : 4)) * pixels_of(step), {}, 16};
}

}  // namespace cytomill::cpu

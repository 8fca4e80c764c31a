#pragma once

#include <algorithm>
#include <vector>

#include "cpu_reference/shared.h"
#include "pipeline/plan/step_cost.h"
#include "pipeline/steps/objects.h"

namespace cytomill::reference {

// The sums of each object of a step's input, over its second operand if it has one.
class ObjectSums {
 public:
  ObjectSums(const StepContext& context, bool with_thickness)
      : count_(highest_label(context.input())),
        channels_(context.other() != nullptr ? context.other()->channels() : 0) {
    announce_objects(context.step, count_);
    const LabelView objects = context.input().labels();
    shapes_.resize(count_ + 1);
    for_each_point(context.input().shape(), [&](Point p) {
      if (objects[p] != 0) shapes_[objects[p]].add(objects, p);
    });
    if (context.other() != nullptr) add_intensities(objects, *context.other());
    if (!with_thickness) return;
    find_distances(context.input(), [&](Point p, std::uint64_t square) {
      std::uint64_t& depth = shapes_[objects[p]].extremes[ShapeSums::kDepth];
      depth = std::max(depth, square);
    });
  }

  // The highest label. Some below it may have no object.
  [[nodiscard]] Label count() const { return count_; }
  [[nodiscard]] bool has(Label label) const { return shapes_[label].totals[ShapeSums::kArea] > 0; }
  [[nodiscard]] const ShapeSums& shape(Label label) const { return shapes_[label]; }
  // One for each channel.
  [[nodiscard]] const Moments* intensities(Label label) const {
    return intensities_.data() + label * channels_;
  }

 private:
  void add_intensities(const LabelView& objects, const Image& image) {
    intensities_.resize((count_ + 1) * channels_);
    with_sample_type(image.type(), [&]<class Sample>(Sample) {
      for_each_point(image.shape(), [&](Point p) {
        if (objects[p] == 0) return;
        for (std::size_t i = 0; i < channels_; ++i) {
          intensities_[objects[p] * channels_ + i].add(image.row<Sample>(p.y)[p.x * channels_ + i]);
        }
      });
    });
  }

  Label count_;
  std::size_t channels_;
  std::vector<ShapeSums> shapes_;
  std::vector<Moments> intensities_;
};

inline Scratch object_sums_scratch(const Step& step, bool with_thickness) {
  // Each object also gets a new number, or a colour to paint with, in an array that grows.
  constexpr double kResultBytes = 36;
  return {with_thickness ? bytes_of(step) : 0,
          sizeof(ShapeSums) + 1.0 * measurements(step).channels * sizeof(Moments) + kResultBytes};
}

}  // namespace cytomill::reference

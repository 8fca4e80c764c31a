#pragma once

#include <algorithm>
#include <vector>

#include "cpu_reference/shared.h"
#include "pipeline/plan/step_cost.h"
#include "pipeline/steps/objects.h"
#include "pipeline/steps/partials.h"

namespace cytomill::reference {

// The sums of each object of a step's input, over the channels of its other operands. In a tile,
// only its own pixels count.
class ObjectSums {
 public:
  ObjectSums(const StepContext& context, bool with_thickness)
      : objects_(context.input().labels()),
        counted_(counted_area(context.step)),
        count_(highest_label(context.input())),
        channels_(measurements(context.step).summed_channels()) {
    announce_objects(context.step, count_);
    shapes_.resize(count_ + 1);
    const Point corner = corner_of(context.step);
    for_each_pixel([&](Label label, Point p) {
      shapes_[label].add_position({p.x + corner.x, p.y + corner.y});
      shapes_[label].add_outline(objects_, p);
    });
    intensities_.resize((count_ + 1) * channels_);
    Moments* first = intensities_.data();
    for (const Data* operand : context.operands.subspan(1, summed_images(context.step))) {
      add_intensities(std::get<Image>(*operand), first);
      first += std::get<Image>(*operand).channels();
    }
    if (!with_thickness) return;
    find_distances(context.input(), [&](Point p, std::uint64_t square) {
      if (Rect{p.x, p.y, p.x + 1, p.y + 1}.within(counted_).is_empty()) return;
      std::uint64_t& depth = shapes_[objects_[p]].extremes[ShapeSums::kDepth];
      depth = std::max(depth, square);
    });
  }

  // Calls visit(label, point) for each of the objects' pixels that counts.
  template <class Visit>
  void for_each_pixel(const Visit& visit) const {
    for_each_point(counted_.shape({}), [&](Point inside) {
      const Point p{counted_.left + inside.x, counted_.top + inside.y};
      if (objects_[p] != 0) visit(objects_[p], p);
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
  // `first` is where the background's sums for this image start.
  void add_intensities(const Image& image, Moments* first) const {
    with_sample_type(image.type(), [&]<class Sample>(Sample) {
      for_each_pixel([&](Label label, Point p) {
        const Sample* pixel = image.row<Sample>(p.y) + p.x * image.channels();
        for (int i = 0; i < image.channels(); ++i) first[label * channels_ + i].add(pixel[i]);
      });
    });
  }

  LabelView objects_;
  Rect counted_;
  Label count_;
  std::size_t channels_;
  std::vector<ShapeSums> shapes_;
  std::vector<Moments> intensities_;
};

inline Scratch object_sums_scratch(const Step& step, bool with_thickness) {
  // Each object also gets a new number, or a colour to paint with, in an array that grows.
  constexpr double kResultBytes = 36;
  return {with_thickness ? bytes_of(step) : 0,
          sizeof(ShapeSums) + 1.0 * measurements(step).summed_channels() * sizeof(Moments) +
              kResultBytes};
}

}  // namespace cytomill::reference

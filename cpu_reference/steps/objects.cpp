// measure, filter, paint and overlay.

#include "pipeline/steps/objects.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "cpu_reference/step_context.h"
#include "pipeline/steps/drawing.h"

namespace cytomill::reference {
namespace {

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

}  // namespace

Outcome measure(const StepContext& context) {
  const ObjectSums object_sums(context, true);
  const Measurements columns = measurements(context.step);
  const std::size_t rows = object_sums.count();
  std::vector<double> cells(rows * columns.count());
  for (Label label = 1; label <= rows; ++label) {
    if (!object_sums.has(label)) continue;
    columns.of(label, object_sums.shape(label), object_sums.intensities(label),
               [&](int column, double value) { cells[column * rows + label - 1] = value; });
  }
  Table table = object_table(columns, cells);
  const std::size_t count = table.rows();
  return {std::move(table), {{"count", count}}};
}

Outcome filter(const StepContext& context) {
  const Criteria wanted = criteria(context.step);
  const Measurements columns = measurements(context.step);
  const ObjectSums object_sums(context, wanted.needs_thickness);
  std::vector<Label> numbers(object_sums.count() + 1);
  Label kept = 0;
  for (Label label = 1; label <= object_sums.count(); ++label) {
    if (object_sums.has(label) &&
        wanted.pass(columns, label, object_sums.shape(label), object_sums.intensities(label))) {
      ++kept;
      numbers[label] = context.step.keeps_numbers_of() ? label : kept;
    }
  }
  Image result = context.input().clone();
  const Rows<Label> labels = result.rows<Label>();
  for_each_point(result.shape(), [&](Point p) { labels[p] = numbers[labels[p]]; });
  return {std::move(result), {{"count", kept}}};
}

Outcome paint(const StepContext& context) {
  const ObjectSums object_sums(context, false);
  const LabelView objects = context.input().labels();
  Image result(context.step.shape);
  const int channels = result.channels();
  with_sample_type(result.type(), [&]<class Sample>(Sample) {
    std::vector<Sample> palette(channels);
    for (Label label = 1; label <= object_sums.count(); ++label) {
      for (int i = 0; i < channels; ++i) {
        palette.push_back(
            object_sums.has(label)
                ? mean_sample<Sample>(object_sums.shape(label), object_sums.intensities(label)[i])
                : 0);
      }
    }
    for_each_point(result.shape(), [&](Point p) {
      std::copy_n(&palette[objects[p] * channels], channels,
                  result.row<Sample>(p.y) + p.x * channels);
    });
  });
  return {std::move(result)};
}

Outcome overlay(const StepContext& context) {
  const Image& image = *context.operand("image");
  std::optional<Image> stretched;
  if (image.type() != Type::kU8) {
    stretched = std::get<Image>(stretch(image, display_stretch(image.shape())).result);
  }
  const Image& picture = stretched ? *stretched : image;
  const Pen pen = overlay_pen(context.step);
  const LabelView objects = context.input().labels();
  Image result(context.step.shape);
  for_each_point(result.shape(), [&](Point p) {
    pen.draw(objects, picture.rows<const std::uint8_t>(), picture.channels(),
             result.rows<std::uint8_t>(), p);
  });
  return {std::move(result)};
}

}  // namespace cytomill::reference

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
class Census {
 public:
  Census(const Call& call, bool with_thickness)
      : count_(highest_label(call.input())),
        channels_(call.other() != nullptr ? call.other()->channels() : 0) {
    announce_objects(call.step, count_);
    const LabelView objects = call.input().labels();
    shapes_.resize(count_ + 1);
    for_each_point(call.input().shape(), [&](Point p) {
      if (objects[p] != 0) shapes_[objects[p]].add(objects, p);
    });
    if (call.other() != nullptr) add_levels(objects, *call.other());
    if (!with_thickness) return;
    find_distances(call.input(), [&](Point p, std::uint64_t square) {
      std::uint64_t& depth = shapes_[objects[p]].extremes[ShapeSums::kDepth];
      depth = std::max(depth, square);
    });
  }

  // The highest label. Some below it may have no object.
  [[nodiscard]] Label count() const { return count_; }
  [[nodiscard]] bool has(Label label) const { return shapes_[label].totals[ShapeSums::kArea] > 0; }
  [[nodiscard]] const ShapeSums& shape(Label label) const { return shapes_[label]; }
  // One for each channel.
  [[nodiscard]] const Moments* levels(Label label) const {
    return levels_.data() + label * channels_;
  }

 private:
  void add_levels(const LabelView& objects, const Image& image) {
    levels_.resize((count_ + 1) * channels_);
    with_sample_type(image.type(), [&]<class Sample>(Sample) {
      for_each_point(image.shape(), [&](Point p) {
        if (objects[p] == 0) return;
        for (std::size_t i = 0; i < channels_; ++i) {
          levels_[objects[p] * channels_ + i].add(image.row<Sample>(p.y)[p.x * channels_ + i]);
        }
      });
    });
  }

  Label count_;
  std::size_t channels_;
  std::vector<ShapeSums> shapes_;
  std::vector<Moments> levels_;
};

}  // namespace

Outcome measure(const Call& call) {
  const Census census(call, true);
  const Measurements columns = measurements(call.step);
  const std::size_t rows = census.count();
  std::vector<double> cells(rows * measurement_names(columns).size());
  for (Label label = 1; label <= rows; ++label) {
    if (!census.has(label)) continue;
    columns.of(label, census.shape(label), census.levels(label),
               [&](int column, double value) { cells[column * rows + label - 1] = value; });
  }
  Table table = object_table(columns, cells);
  const std::size_t count = table.rows();
  return {std::move(table), {{"count", count}}};
}

Outcome filter(const Call& call) {
  const Criteria wanted = criteria(call.step);
  const Measurements columns = measurements(call.step);
  const Census census(call, wanted.needs_thickness);
  std::vector<Label> numbers(census.count() + 1);
  Label kept = 0;
  for (Label label = 1; label <= census.count(); ++label) {
    if (census.has(label) &&
        wanted.pass(columns, label, census.shape(label), census.levels(label))) {
      ++kept;
      numbers[label] = call.step.keeps_numbers_of() ? label : kept;
    }
  }
  Image result = call.input().clone();
  const Rows<Label> labels = result.rows<Label>();
  for_each_point(result.shape(), [&](Point p) { labels[p] = numbers[labels[p]]; });
  return {std::move(result), {{"count", kept}}};
}

Outcome paint(const Call& call) {
  const Census census(call, false);
  const LabelView objects = call.input().labels();
  Image result(call.step.shape);
  const int channels = result.channels();
  with_sample_type(result.type(), [&]<class Sample>(Sample) {
    std::vector<Sample> palette(channels);
    for (Label label = 1; label <= census.count(); ++label) {
      for (int i = 0; i < channels; ++i) {
        palette.push_back(census.has(label)
                              ? mean_sample<Sample>(census.shape(label), census.levels(label)[i])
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

Outcome overlay(const Call& call) {
  const Image& image = *call.operand("image");
  std::optional<Image> stretched;
  if (image.type() != Type::kU8) {
    stretched = std::get<Image>(stretch(image, display_stretch(image.shape())).result);
  }
  const Image& picture = stretched ? *stretched : image;
  const Pen pen = overlay_pen(call.step);
  const LabelView objects = call.input().labels();
  Image result(call.step.shape);
  for_each_point(result.shape(), [&](Point p) {
    pen.draw(objects, picture.rows<const std::uint8_t>(), picture.channels(),
             result.rows<std::uint8_t>(), p);
  });
  return {std::move(result)};
}

}  // namespace cytomill::reference

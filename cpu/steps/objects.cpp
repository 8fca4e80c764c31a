// measure, filter, paint and overlay.

#include "pipeline/steps/objects.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "cpu/runs/runs.h"
#include "cpu/runs/sums.h"
#include "cpu/runtime/step_context.h"
#include "cpu/steps/segmentation/distance.h"
#include "pipeline/steps/drawing.h"

namespace cytomill::cpu {
namespace {

// The sums of each object of a step's input, over its second operand if it has one.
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
    if (!wants.thickness) return;
    deepest_ = deepest_squares(context.workspace(), context.image(), runs_,
                               Rect::of(context.image().shape()));
  }

  // The highest label. Some below it may have no object.
  [[nodiscard]] Label count() const { return count_; }
  Runs& runs() { return runs_; }

  // Calls take(label, sums, levels) for each object, on several threads. `intensities` has one for
  // each channel.
  template <class Take>
  void for_each(const Take& take) const {
    const RunsByLabel objects(context_.workspace(), runs_.all(), count_);
    objects.for_each([&](Label label) {
      if (objects[label].empty()) return;
      std::array<Moments, 3> intensities{};
      if (const Image* image = context_.other()) {
        add_intensities(runs_.all(), objects[label], *image, intensities.data());
      }
      take(label, shape_of(objects[label]), intensities.data());
    });
  }

 private:
  using Indices = std::span<const std::uint32_t>;

  [[nodiscard]] ShapeSums shape_of(Indices object) const {
    ShapeSums sums{};
    std::uint64_t& depth = sums.extremes[ShapeSums::kDepth];
    for (const std::uint32_t index : object) {
      add_run(runs_.all()[index], sums);
      if (wants_.perimeter) add_outline(runs_.all()[index], context_.image(), sums);
      if (wants_.thickness) depth = std::max<std::uint64_t>(depth, deepest_[index]);
    }
    return sums;
  }

  const StepContext& context_;
  Wants wants_;
  Runs runs_;
  Label count_;
  std::vector<std::int64_t> deepest_;
};

}  // namespace

Outcome measure(const StepContext& context) {
  const ObjectSums object_sums(context, {.perimeter = true, .thickness = true});
  const Measurements columns = measurements(context.step);
  const std::size_t rows = object_sums.count();
  std::vector<double> cells(rows * columns.count());
  object_sums.for_each([&](Label label, const ShapeSums& sums, const Moments* intensities) {
    columns.of(label, sums, intensities,
               [&](int column, double value) { cells[column * rows + label - 1] = value; });
  });
  Table table = object_table(columns, cells);
  const std::size_t count = table.rows();
  return {std::move(table), {{"count", count}}};
}

Outcome filter(const StepContext& context) {
  const Criteria wanted = criteria(context.step);
  const Measurements columns = measurements(context.step);
  ObjectSums object_sums(context, {limits_perimeter(context.step), wanted.needs_thickness});
  std::vector<Label> numbers(object_sums.count() + 1);
  object_sums.for_each([&](Label label, const ShapeSums& sums, const Moments* intensities) {
    numbers[label] = wanted.pass(columns, label, sums, intensities) ? label : 0;
  });
  const bool renumbers = !context.step.keeps_numbers_of();
  Label kept = 0;
  for (Label& number : numbers) {
    if (number == 0) continue;
    ++kept;
    if (renumbers) number = kept;
  }
  for (Run& run : object_sums.runs().all()) run.label = numbers[run.label];
  return {object_sums.runs().draw(), {{"count", kept}}};
}

Outcome paint(const StepContext& context) {
  ObjectSums object_sums(context, {});
  Image result = context.workspace().zeros(context.step.shape);
  const int channels = result.channels();
  with_sample_type(result.type(), [&]<class Sample>(Sample) {
    std::vector<Sample> palette((object_sums.count() + 1) * channels);
    object_sums.for_each([&](Label label, const ShapeSums& sums, const Moments* intensities) {
      for (int i = 0; i < channels; ++i) {
        palette[label * channels + i] = mean_sample<Sample>(sums, intensities[i]);
      }
    });
    context.workspace().for_each_row(result.shape(), [&](int y) {
      for (const Run run : object_sums.runs().row(y)) {
        for (int i = 0; i < channels; ++i) {
          const Sample level = palette[run.label * channels + i];
          Sample* samples = result.row<Sample>(y) + i;
          for (int x = run.start; x < run.end; ++x) samples[x * channels] = level;
        }
      }
    });
  });
  return {std::move(result)};
}

Outcome overlay(const StepContext& context) {
  Workspace& workspace = context.workspace();
  const Image& image = *context.operand("image");
  Image result =
      compute(as_color(image.type() == Type::kU8
                           ? view(workspace, image)
                           : stretch(workspace, image, display_stretch(image.shape())).result));
  const Pen pen = overlay_pen(context.step);
  const LabelView objects = context.image().labels();
  const Runs runs(workspace, context.image());
  workspace.for_each_row(result.shape(), [&](int y) {
    auto* row = result.row<std::uint8_t>(y);
    for (const Run run : runs.row(y)) {
      for (int x = run.start; x < run.end; ++x) {
        if (pen.covers(objects, {x, y})) std::memcpy(row + 3 * x, pen.color, sizeof(pen.color));
      }
    }
  });
  return {std::move(result)};
}

}  // namespace cytomill::cpu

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
class Census {
 public:
  struct Wants {
    bool perimeter;
    bool thickness;
  };

  Census(const Call& call, Wants wants)
      : call_(call),
        wants_(wants),
        runs_(call.workspace(), call.image()),
        count_(runs_.highest_label()) {
    announce_objects(call.step, count_);
    if (!wants.thickness) return;
    deepest_ =
        deepest_squares(call.workspace(), call.image(), runs_, Rect::of(call.image().shape()));
  }

  // The highest label. Some below it may have no object.
  [[nodiscard]] Label count() const { return count_; }
  Runs& runs() { return runs_; }

  // Calls take(label, sums, levels) for each object, on several threads. `levels` has one for each
  // channel.
  template <class Take>
  void for_each(const Take& take) const {
    const RunsByLabel objects(call_.workspace(), runs_.all(), count_);
    objects.for_each([&](Label label) {
      if (objects[label].empty()) return;
      std::array<Moments, 3> levels{};
      if (const Image* image = call_.other()) {
        add_levels(runs_.all(), objects[label], *image, levels.data());
      }
      take(label, shape_of(objects[label]), levels.data());
    });
  }

 private:
  using Indices = std::span<const std::uint32_t>;

  [[nodiscard]] ShapeSums shape_of(Indices object) const {
    ShapeSums sums{};
    std::uint64_t& depth = sums.extremes[ShapeSums::kDepth];
    for (const std::uint32_t index : object) {
      add_run(runs_.all()[index], sums);
      if (wants_.perimeter) add_outline(runs_.all()[index], call_.image(), sums);
      if (wants_.thickness) depth = std::max<std::uint64_t>(depth, deepest_[index]);
    }
    return sums;
  }

  const Call& call_;
  Wants wants_;
  Runs runs_;
  Label count_;
  std::vector<std::int64_t> deepest_;
};

}  // namespace

Outcome measure(const Call& call) {
  const Census census(call, {.perimeter = true, .thickness = true});
  const Measurements columns = measurements(call.step);
  const std::size_t rows = census.count();
  std::vector<double> cells(rows * measurement_names(columns).size());
  census.for_each([&](Label label, const ShapeSums& sums, const Moments* levels) {
    columns.of(label, sums, levels,
               [&](int column, double value) { cells[column * rows + label - 1] = value; });
  });
  Table table = object_table(columns, cells);
  const std::size_t count = table.rows();
  return {std::move(table), {{"count", count}}};
}

Outcome filter(const Call& call) {
  const Criteria wanted = criteria(call.step);
  const Measurements columns = measurements(call.step);
  Census census(call, {limits_perimeter(call.step), wanted.needs_thickness});
  std::vector<Label> numbers(census.count() + 1);
  census.for_each([&](Label label, const ShapeSums& sums, const Moments* levels) {
    numbers[label] = wanted.pass(columns, label, sums, levels) ? label : 0;
  });
  const bool renumbers = !call.step.keeps_numbers_of();
  Label kept = 0;
  for (Label& number : numbers) {
    if (number == 0) continue;
    ++kept;
    if (renumbers) number = kept;
  }
  for (Run& run : census.runs().all()) run.label = numbers[run.label];
  return {census.runs().draw(), {{"count", kept}}};
}

Outcome paint(const Call& call) {
  Census census(call, {});
  Image result = call.workspace().zeros(call.step.shape);
  const int channels = result.channels();
  with_sample_type(result.type(), [&]<class Sample>(Sample) {
    std::vector<Sample> palette((census.count() + 1) * channels);
    census.for_each([&](Label label, const ShapeSums& sums, const Moments* levels) {
      for (int i = 0; i < channels; ++i) {
        palette[label * channels + i] = mean_sample<Sample>(sums, levels[i]);
      }
    });
    call.workspace().for_each_row(result.shape(), [&](int y) {
      for (const Run run : census.runs().row(y)) {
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

Outcome overlay(const Call& call) {
  Workspace& workspace = call.workspace();
  const Image& image = *call.operand("image");
  Image result =
      compute(as_color(image.type() == Type::kU8
                           ? view(workspace, image)
                           : stretch(workspace, image, display_stretch(image.shape())).result));
  const Pen pen = overlay_pen(call.step);
  const LabelView objects = call.image().labels();
  const Runs runs(workspace, call.image());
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

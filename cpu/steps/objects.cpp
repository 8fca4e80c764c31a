// measure and filter.

#include "pipeline/steps/objects.h"

#include <utility>
#include <vector>

#include "cpu/kernels/object_sums.h"
#include "cpu/runtime/step_table.h"

namespace cytomill::cpu {
namespace {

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

BandScratch measure_scratch(const Step& step) {
  return object_sums_scratch(step, true);
}

BandScratch filter_scratch(const Step& step) {
  return object_sums_scratch(step, criteria(step).needs_thickness);
}

}  // namespace

std::vector<StepEntry> steps_in_objects() {
  return {{"measure", measure, Reads::kWholeImage, measure_scratch},
          {"filter", filter, Reads::kWholeImage, filter_scratch}};
}

}  // namespace cytomill::cpu

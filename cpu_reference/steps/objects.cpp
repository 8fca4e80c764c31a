// measure and filter.

#include "pipeline/steps/objects.h"

#include <utility>
#include <vector>

#include "cpu_reference/kernels/object_sums.h"
#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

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

Scratch measure_scratch(const Step& step) {
  return object_sums_scratch(step, true);
}

Scratch filter_scratch(const Step& step) {
  return object_sums_scratch(step, criteria(step).needs_thickness);
}

}  // namespace

std::vector<StepEntry> steps_in_objects() {
  return {{"measure", measure, measure_scratch}, {"filter", filter, filter_scratch}};
}

}  // namespace cytomill::reference

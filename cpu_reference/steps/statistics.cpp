#include "pipeline/steps/statistics.h"

#include "core/base/cancellation.h"
#include "cpu_reference/kernels/rows.h"
#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

void add_samples(const Image& image, Moments& moments) {
  with_sample_type(image.type(), [&]<class Sample>(Sample) {
    for (int y = 0; y < image.height(); ++y) {
      cancellation_point(image.width());
      for (const Sample sample : samples_of<Sample>(image, y)) moments.add(sample);
      moments.carry();
    }
  });
}

Outcome statistics(const StepContext& context) {
  using Kind = Stencil::Kind;
  const Image& input = context.input();
  Totals totals{};
  if (measures_sharpness(context.step)) {
    add_samples(apply_stencil(input, {Kind::kLaplacian4, true}), totals[0]);
    add_samples(apply_stencil(input, {Kind::kSlopeX, true, 2}), totals[1]);
    add_samples(apply_stencil(input, {Kind::kSlopeY, true, 2}), totals[1]);
  } else {
    add_samples(input, totals[0]);
  }
  return statistics_outcome(context.step, totals);
}

Scratch focus_scratch(const Step& step) {
  return {static_cast<double>(step.input_shape().with(Type::kF32).bytes())};
}

}  // namespace

Outcome statistics_outcome(const Step& step, const Totals& totals) {
  const Table table = statistics_table(step, totals, step.input_shape().samples());
  Outcome outcome{table};
  for (const Column& column : table.columns) {
    outcome.values[column.name] = std::get<std::vector<double>>(column.cells).front();
  }
  return outcome;
}

std::vector<StepEntry> steps_in_statistics() {
  return {{"stats", statistics}, {"focus", statistics, focus_scratch}};
}

}  // namespace cytomill::reference

#include "pipeline/steps/statistics.h"

#include "core/base/cancellation.h"
#include "cpu_reference/kernels/rows.h"
#include "cpu_reference/step_table.h"
#include "pipeline/steps/partials.h"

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

Outcome sum_samples(const StepContext& context) {
  Moments moments{};
  add_samples(context.input(), moments);
  return {Partial(moments)};
}

Outcome count_bins(const StepContext& context) {
  const Image& image = context.input();
  const SampleBins& bins = context.step.partial->bins;
  Counts counts(bins.count(image.type()));
  with_sample_type(image.type(), [&]<class Sample>(Sample) {
    for (int y = 0; y < image.height(); ++y) {
      cancellation_point(image.width());
      for (const Sample sample : samples_of<Sample>(image, y)) {
        if (const int bin = bins.of(sample); bin >= 0) ++counts[bin];
      }
    }
  });
  return {Partial(std::move(counts))};
}

// The counts, and the copy of them that is fetched.
Scratch counts_scratch(const Step& step) {
  return {2.0 * sizeof(Counts::value_type) * step.partial->bins.count(step.input_shape().type)};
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
  return {{"stats", statistics},
          {"focus", statistics, focus_scratch},
          {"sum_samples", sum_samples},
          {"count_bins", count_bins, counts_scratch}};
}

}  // namespace cytomill::reference

#include "pipeline/steps/statistics.h"

#include <cmath>

#include "pipeline/steps/families.h"

namespace cytomill {
namespace {

Shape table_shape(const Shape&, const Arguments&) {
  return {Type::kTable};
}

StepSpec stats() {
  return {
      .name = "stats",
      .family = "statistics",
      .help = "A one-row table of the range, mean and spread of all samples.",
      .details = "Its columns are also its values. Sums are exact, for f32 too.",
      .accepts = Accepts::any_image(),
      .values = {{"min", "The lowest sample."},
                 {"max", "The highest sample."},
                 {"mean", "Their mean."},
                 {"stddev", "Their standard deviation, dividing by their number."}},
      .result = table_shape,
      .tiling = Tiling::reduced(Reduction::kMoments),
      .cost = [](const Step& step) { return Cost{.work = 10 * samples_of(step)}; },
      .examples = {""},
  };
}

Cost focus_cost(const Step& step) {
  const Shape& input = step.input_shape();
  return {.work = 40 * samples_of(step),
          .scratch = {.reference = static_cast<double>(input.with(Type::kF32).bytes())},
          .threads = ring_of(input, 3)};
}

StepSpec focus() {
  return {
      .name = "focus",
      .family = "statistics",
      .help =
          "A one-row table of two sharpness scores, to rank a focus stack or flag a blank field.",
      .details =
          "Its columns are also its values. Both are over all samples, with the reflected border, "
          "and in the square of the image's units, so compare only images of one kind.",
      .accepts = Accepts::any_image(),
      .values = {{"laplacian_variance", "The variance of the 4-neighbour Laplacian."},
                 {"tenengrad", "The mean of Sobel's dx^2 + dy^2, which noise affects less."}},
      .result = table_shape,
      .tiling = Tiling::reduced(Reduction::kSharpness),
      .kernel_size = fixed_pixels<3>,
      .cost = focus_cost,
      .examples = {""},
  };
}

}  // namespace

std::vector<StepSpec> statistics_steps() {
  return {stats(), focus()};
}

Table statistics_table(const std::string& step, const Totals& totals, std::int64_t samples) {
  const auto column = [](const char* name, double cell) { return Column{name, std::vector{cell}}; };
  const auto count = static_cast<double>(samples);
  const double variance = totals[0].variance(samples);
  if (step == "focus") {
    return {{column("laplacian_variance", variance),
             column("tenengrad", totals[1].squares.value() / count)}};
  }
  return {{column("min", totals[0].lowest()), column("max", totals[0].highest()),
           column("mean", totals[0].sum.value() / count), column("stddev", std::sqrt(variance))}};
}

}  // namespace cytomill

// measure and filter, on a whole image and on a tile.

#include "pipeline/steps/objects.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "core/image/order_statistics.h"
#include "cpu/kernels/object_sums.h"
#include "cpu/runtime/step_table.h"

namespace cytomill::cpu {
namespace {

// Calls take(samples) for each of an object's channels that has a median, and returns its pixels'
// parents, if those are wanted.
template <class Take>
std::vector<Label> gather(const StepContext& context, const Measurements& columns,
                          std::span<const Run> runs, ObjectSums::Indices object, const Take& take) {
  int column = columns.first_median();
  for (std::size_t operand = 0; column < columns.parent_column(); ++operand) {
    const auto& image = std::get<Image>(*context.others[operand]);
    for (int channel = 0; channel < image.channels(); ++channel, ++column) {
      std::vector<float> samples;
      gather_samples(runs, object, image, channel, samples);
      take(samples);
    }
  }
  std::vector<Label> parents;
  if (columns.has_parent)
    gather_labels(runs, object, std::get<Image>(*context.others.back()), parents);
  return parents;
}

// `request` is null for a whole image, in which no object is cut.
TileObjects measure_objects(const StepContext& context, ObjectSums::Wants wants,
                            const PartialRequest* request) {
  ObjectSums object_sums(context, wants);
  const Measurements columns = measurements(context.step);
  const std::size_t rows = object_sums.count();
  TileObjects objects{
      std::vector<double>(rows * (request != nullptr ? request->column_count() : columns.count()))};
  std::mutex mutex;
  object_sums.for_each([&](Label label, const ShapeSums& sums, const Moments* intensities,
                           ObjectSums::Indices object) {
    const auto put = [&](int column, double value) {
      objects.cells[column * rows + label - 1] = value;
    };
    const std::span<const Run> runs = object_sums.runs().all();
    if (request != nullptr && request->is_cut(label, sums)) {
      put(0, label);
      CutObject cut{label, sums, {intensities, intensities + columns.summed_channels()}};
      cut.parents = gather(context, columns, runs, object, [&](std::vector<float>& samples) {
        cut.samples.push_back(std::move(samples));
      });
      const std::scoped_lock lock(mutex);
      objects.cut.push_back(std::move(cut));
    } else if (request != nullptr && request->criteria) {
      const bool passes = request->criteria->pass(columns, label, sums, intensities);
      put(0, passes ? kObjectIsKept : kObjectIsDropped);
    } else {
      columns.of(label, sums, intensities, put);
      int column = columns.first_median();
      std::vector<Label> parents =
          gather(context, columns, runs, object,
                 [&](std::vector<float>& samples) { put(column++, median_of<float>(samples)); });
      if (columns.has_parent) put(column, commonest_label(parents));
    }
  });
  std::ranges::sort(objects.cut, {}, &CutObject::label);
  return objects;
}

Outcome measure(const StepContext& context) {
  Table table =
      object_table(context.step.spec->table(context.step),
                   measure_objects(context, {.perimeter = true, .thickness = true}, nullptr).cells);
  const std::size_t count = table.rows();
  return {std::move(table), {{"count", count}}};
}

Outcome measure_tile(const StepContext& context) {
  const PartialRequest& request = *context.step.partial;
  return {Partial(
      measure_objects(context, {request.needs_perimeter, request.needs_thickness}, &request))};
}

Outcome find_runs(const StepContext& context) {
  const Runs runs(context.workspace(), context.image());
  return {Partial(std::vector(runs.all().begin(), runs.all().end()))};
}

Outcome filter(const StepContext& context) {
  const Criteria wanted = criteria(context.step);
  const Measurements columns = measurements(context.step);
  ObjectSums object_sums(context, {limits_perimeter(context.step), wanted.needs_thickness});
  std::vector<Label> numbers(object_sums.count() + 1);
  object_sums.for_each([&](Label label, const ShapeSums& sums, const Moments* intensities, auto) {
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
  // The samples for a median or a parent take no more than the distances, which are gone by then.
  return object_sums_scratch(step, true);
}

BandScratch filter_scratch(const Step& step) {
  return object_sums_scratch(step, criteria(step).needs_thickness);
}

BandScratch runs_scratch(const Step& step) {
  return {2 * kRunBytes * pixels_of(step)};
}

}  // namespace

std::vector<StepEntry> steps_in_objects() {
  return {{"measure", measure, Reads::kWholeImage, measure_scratch},
          {"filter", filter, Reads::kWholeImage, filter_scratch},
          {"measure_tile", measure_tile, Reads::kWholeImage, measure_scratch},
          {"find_runs", find_runs, Reads::kWholeImage, runs_scratch}};
}

}  // namespace cytomill::cpu

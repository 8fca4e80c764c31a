// measure and filter, on a whole image and on a tile.

#include "pipeline/steps/objects.h"

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "core/image/order_statistics.h"
#include "cpu_reference/kernels/object_sums.h"
#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

// Calls reduce(label, samples) with all of each object's samples. `sample` gives a pixel's.
template <class Sample, class Read, class Reduce>
void gather(const ObjectSums& object_sums, const Read& sample, const Reduce& reduce) {
  std::vector<std::size_t> ends(object_sums.count() + 1);
  std::size_t total = 0;
  for (Label label = 1; label <= object_sums.count(); ++label) {
    ends[label] = total;
    total += object_sums.shape(label).totals[ShapeSums::kArea];
  }
  std::vector<Sample> samples(total);
  object_sums.for_each_pixel([&](Label label, Point p) { samples[ends[label]++] = sample(p); });
  for (Label label = 1; label <= object_sums.count(); ++label) {
    if (object_sums.has(label))
      reduce(label, std::span(&samples[ends[label - 1]], ends[label] - ends[label - 1]));
  }
}

// The cells of measure's table. The objects in `cut` also get their samples and parents.
std::vector<double> cells_of(const StepContext& context, const ObjectSums& object_sums,
                             std::map<Label, CutObject>& cut) {
  const Measurements columns = measurements(context.step);
  const std::size_t rows = object_sums.count();
  std::vector<double> cells(rows * columns.count());
  for (Label label = 1; label <= rows; ++label) {
    if (!object_sums.has(label)) continue;
    columns.of(label, object_sums.shape(label), object_sums.intensities(label),
               [&](int column, double value) { cells[column * rows + label - 1] = value; });
  }
  int column = columns.first_median();
  for (std::size_t operand = 1; column < columns.parent_column(); ++operand) {
    const auto& image = std::get<Image>(*context.operands[operand]);
    for (int i = 0; i < image.channels(); ++i, ++column) {
      with_sample_type(image.type(), [&]<class Sample>(Sample) {
        gather<float>(
            object_sums,
            [&](Point p) { return image.row<Sample>(p.y)[p.x * image.channels() + i]; },
            [&](Label label, std::span<float> samples) {
              cells[column * rows + label - 1] = median_of(samples);
              if (cut.contains(label))
                cut[label].samples.emplace_back(samples.begin(), samples.end());
            });
      });
    }
  }
  if (const Image* parents = context.operand("parent")) {
    gather<Label>(
        object_sums, [&](Point p) { return parents->labels()[p]; },
        [&](Label label, std::span<Label> covering) {
          cells[column * rows + label - 1] = commonest_label(covering);
          if (cut.contains(label)) cut[label].parents.assign(covering.begin(), covering.end());
        });
  }
  return cells;
}

Outcome measure(const StepContext& context) {
  std::map<Label, CutObject> none;
  Table table = object_table(context.step.spec->table(context.step),
                             cells_of(context, ObjectSums(context, true), none));
  const std::size_t count = table.rows();
  return {std::move(table), {{"count", count}}};
}

Outcome measure_tile(const StepContext& context) {
  const PartialRequest& request = *context.step.partial;
  const ObjectSums object_sums(context, request.needs_thickness);
  std::map<Label, CutObject> cut;
  TileObjects objects{std::vector<double>(object_sums.count())};
  for (Label label = 1; label <= object_sums.count(); ++label) {
    if (!object_sums.has(label)) continue;
    const Moments* first = object_sums.intensities(label);
    CutObject own{
        label, object_sums.shape(label), {first, first + request.columns.summed_channels()}};
    if (request.criteria) objects.cells[label - 1] = request.row_of(own).front();
    if (request.is_cut(label, own.shape)) cut[label] = std::move(own);
  }
  if (!request.criteria) objects.cells = cells_of(context, object_sums, cut);
  for (auto& [label, object] : cut) objects.cut.push_back(std::move(object));
  return {Partial(std::move(objects))};
}

Outcome find_runs(const StepContext& context) {
  const LabelView objects = context.input().labels();
  std::vector<Run> runs;
  for_each_point(context.input().shape(), [&](Point p) {
    if (objects[p] == 0) return;
    if (objects[p] != objects[{p.x - 1, p.y}]) runs.push_back({p.y, p.x, p.x, objects[p]});
    ++runs.back().end;
  });
  return {Partial(std::move(runs))};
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
  // The samples for a median or a parent take no more than the distances, which are gone by then.
  return object_sums_scratch(step, true);
}

Scratch filter_scratch(const Step& step) {
  return object_sums_scratch(step, criteria(step).needs_thickness);
}

Scratch runs_scratch(const Step& step) {
  return {3 * sizeof(Run) * pixels_of(step)};
}

}  // namespace

std::vector<StepEntry> steps_in_objects() {
  return {{"measure", measure, measure_scratch},
          {"filter", filter, filter_scratch},
          {"measure_tile", measure_tile, measure_scratch},
          {"find_runs", find_runs, runs_scratch}};
}

}  // namespace cytomill::reference

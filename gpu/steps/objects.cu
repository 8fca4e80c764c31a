// measure and filter, on a whole image and on a tile, with a thread for each object.

#include "pipeline/steps/objects.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "gpu/kernels/cut_objects.cuh"
#include "gpu/kernels/labelling/labels.h"
#include "gpu/kernels/labelling/numbering.cuh"
#include "gpu/kernels/object_sums.cuh"
#include "gpu/kernels/order_statistics.cuh"
#include "gpu/runtime/step_table.h"
#include "pipeline/steps/partials.h"

namespace cytomill::gpu {
namespace {

// The cells of measure's table, a whole column after another. `objects` are those that were summed.
DeviceBuffer measure_cells(const StepContext& context, const LabelView& objects,
                           const ObjectSums& object_sums) {
  Stream& stream = context.stream;
  const Measurements columns = measurements(context.step);
  const std::size_t room = object_sums.count;
  const int width = columns.count();
  DeviceBuffer memory = stream.allocate(room * width * sizeof(double));
  auto* cells = memory.as<double>();
  each_index(stream, room, [=] __device__(std::uint32_t row) {
    const auto put = [&](int column, double value) { cells[column * room + row] = value; };
    if (object_sums.has(row + 1)) {
      columns.of(row + 1, object_sums.shapes[row + 1], object_sums.intensities(row + 1), put);
    } else {
      for (int column = 0; column < width; ++column) put(column, 0);
    }
  });
  int column = columns.first_median();
  for (std::size_t operand = 1; column < columns.parent_column(); ++operand) {
    const DeviceImage& image = as_image(*context.operands[operand]);
    find_medians(stream, objects, object_sums, image, cells + column * room);
    column += image.shape.channels;
  }
  if (const DeviceImage* parents = context.operand("parent"))
    find_parents(stream, objects, object_sums.count, parents->labels(), cells + column * room);
  return memory;
}

StageResult measure(const StepContext& context) {
  Stream& stream = context.stream;
  const auto sums = sum_objects(context, {.perimeter = true, .thickness = true});
  const ObjectSums object_sums = sums.second;
  const std::size_t room = object_sums.count;
  const std::size_t width = measurements(context.step).count();
  const std::function<Label()> count = context.input.object_count
                                           ? context.input.object_count
                                           : [all = object_sums.count] { return all; };
  StageResult stage{nullptr, {{context.step.value_name("count"), count}}};
  const auto schema = std::make_shared<TableSchema>(context.step.spec->table(context.step));
  if (room == 0) {
    stage.result = std::make_unique<PendingData>([schema] { return schema->empty_table(); });
    return stage;
  }
  const std::size_t bytes = room * width * sizeof(double);
  const auto memory =
      std::make_shared<DeviceBuffer>(measure_cells(context, context.input.labels(), object_sums));
  stage.result = std::make_unique<PendingData>([=, &stream] {
    const auto read = stream.read_back(memory->as<void>(), bytes);
    return object_table(*schema, {static_cast<const double*>(read()), room * width});
  });
  return stage;
}

DeviceBuffer verdict_cells(Stream& stream, const Criteria& wanted, const Measurements& columns,
                           const ObjectSums& object_sums) {
  DeviceBuffer memory = stream.allocate_zeros(object_sums.count * sizeof(double));
  auto* cells = memory.as<double>();
  each_index(stream, object_sums.count, [=] __device__(std::uint32_t row) {
    if (!object_sums.has(row + 1)) return;
    const bool passes = wanted.pass(columns, row + 1, object_sums.shapes[row + 1],
                                    object_sums.intensities(row + 1));
    cells[row] = passes ? kObjectIsKept : kObjectIsDropped;
  });
  return memory;
}

DeviceImagePtr cleared_outside(Stream& stream, const DeviceImage& labels, const Rect& area) {
  DeviceImagePtr result = stream.allocate(labels.shape);
  const Rows<const Label> from = labels.rows<const Label>();
  const Rows<Label> to = result->rows<Label>();
  each_pixel(stream, labels.shape, [=] __device__(Point p) {
    const bool is_inside =
        p.x >= area.left && p.x < area.right && p.y >= area.top && p.y < area.bottom;
    to[p] = is_inside ? from[p] : 0;
  });
  return result;
}

StageResult measure_tile(const StepContext& context) {
  Stream& stream = context.stream;
  const PartialRequest& request = *context.step.partial;
  const DeviceImagePtr own = cleared_outside(stream, context.input, request.inner);
  const auto sums =
      sum_objects(context, {request.needs_perimeter, request.needs_thickness}, own->labels());
  const ObjectSums object_sums = sums.second;
  if (object_sums.count == 0)
    return {std::make_unique<PendingData>([] { return Partial(TileObjects{}); })};
  const DeviceBuffer cells =
      request.criteria ? verdict_cells(stream, *request.criteria, request.columns, object_sums)
                       : measure_cells(context, own->labels(), object_sums);
  const std::size_t count = std::size_t{object_sums.count} * request.column_count();
  const auto read_cells = stream.read_back(cells.as<void>(), count * sizeof(double));
  const auto read_cut = download_cut_objects(context, own->labels(), object_sums);
  return {std::make_unique<PendingData>([=] {
    const auto* first = static_cast<const double*>(read_cells());
    return Partial(TileObjects{{first, first + count}, read_cut()});
  })};
}

// Copies the objects that have a number in `numbers`, under that number or their own.
void copy_kept(Stream& stream, Rows<const Label> objects, Rows<Label> labels, Numbers numbers,
               bool renumbers) {
  each_point(stream, Grid(labels.stride / 4, labels.height), [=] __device__(Point at) {
    Pack<Label, 4> pack = load_pack<4>(objects[at.y], at.x);
    for (int i = 0; i < 4; ++i) {
      Label& label = pack.samples[i];
      const Label number = label != 0 && 4 * at.x + i < labels.width ? numbers.of(label) : 0;
      if (renumbers || number == 0) label = number;
    }
    store_pack(labels[at.y], at.x, pack);
  });
}

StageResult filter(const StepContext& context) {
  Stream& stream = context.stream;
  const Criteria wanted = criteria(context.step);
  const Measurements columns = measurements(context.step);
  const bool needs_perimeter = limits_perimeter(context.step);
  const auto sums = sum_objects(context, {needs_perimeter, wanted.needs_thickness});
  const ObjectSums object_sums = sums.second;
  const Numbering kept(stream, object_sums.count + 1);
  const Numbers numbers = kept.numbers();
  each_index(stream, object_sums.count, [=] __device__(std::uint32_t row) {
    if (object_sums.has(row + 1) && wanted.pass(columns, row + 1, object_sums.shapes[row + 1],
                                                object_sums.intensities(row + 1))) {
      atomic_set_bit(numbers.bits, row + 1);
    }
  });
  DeviceImagePtr result = stream.allocate(context.step.shape);
  result->object_count = kept.count();
  result->most_objects = object_sums.count;
  const bool renumbers = !context.step.keeps_numbers_of();
  result->has_depths = wanted.needs_thickness || context.input.has_depths;
  result->has_outlines = needs_perimeter || context.input.has_outlines;
  auto* kept_shapes =
      result->shape_sums.emplace(stream.allocate((object_sums.count + 1) * sizeof(ShapeSums)))
          .as<ShapeSums>();
  each_index(stream, object_sums.count + 1, [=] __device__(Label label) {
    const Label number = numbers.of(label);
    if (number != 0) kept_shapes[renumbers ? number : label] = object_sums.shapes[label];
    if (renumbers ? label == 0 || label > *numbers.total : number == 0) kept_shapes[label] = {};
  });
  copy_kept(stream, context.input.rows<const Label>(), result->rows<Label>(), numbers, renumbers);
  if (!renumbers) result->highest_label = kept.highest();
  return counted(context, std::move(result));
}

Scratch measure_scratch(const Step& step) {
  const Measurements columns = measurements(step);
  Scratch scratch = object_sums_scratch(step, true, 8.0 * columns.count());
  if (columns.has_medians || columns.has_parent) scratch.bytes_per_object += kSelectionBytes;
  if (columns.has_parent) scratch.bytes += kPairBytes * padded_pixels_of(step);
  return scratch;
}

// It also holds a copy of the labels, and one of the cut objects' sums and samples.
Scratch tile_scratch(const Step& step) {
  const Scratch whole = measure_scratch(step);
  return {whole.bytes + 2 * bytes_of(step), 2 * whole.bytes_per_object};
}

// The sums of the objects that are kept stay with the result.
Scratch filter_scratch(const Step& step) {
  return object_sums_scratch(step, criteria(step).needs_thickness, sizeof(ShapeSums) + 1);
}

}  // namespace

std::vector<StepEntry> steps_in_objects() {
  return {{"measure", measure, Fuses::kNone, measure_scratch},
          {"filter", filter, Fuses::kNone, filter_scratch},
          {"measure_tile", measure_tile, Fuses::kNone, tile_scratch}};
}

}  // namespace cytomill::gpu

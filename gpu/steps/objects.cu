// measure, filter, paint and overlay.

#include "pipeline/steps/objects.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "gpu/kernels/histogram.h"
#include "gpu/kernels/labelling/labels.h"
#include "gpu/kernels/labelling/numbering.cuh"
#include "gpu/steps/segmentation/distance.h"
#include "pipeline/steps/drawing.h"

namespace cytomill::gpu {
namespace {

// The sums of each object, by label. Those of a gap, and the last few, may be empty.
struct ObjectSums {
  Label count;
  int channels;
  ShapeSums* shapes;
  Moments* all_intensities;

  [[nodiscard]] __device__ bool has(Label label) const {
    return shapes[label].totals[ShapeSums::kArea] > 0;
  }

  // One for each channel.
  [[nodiscard]] __device__ Moments* intensities(Label label) const {
    return all_intensities + label * channels;
  }
};

void add_positions(Stream& stream, const LabelView& objects, ShapeSums* shapes) {
  each_stretch(stream, objects, [=] __device__(Label label, Point p, int end) {
    ShapeSums part{};
    for (; p.y < end; ++p.y) part.add_position(p);
    ShapeSums& whole = shapes[label];
    for (int i = 0; i < ShapeSums::kStraight; ++i) atomic_add(whole.totals[i], part.totals[i]);
    for (int i = 0; i < ShapeSums::kDepth; ++i) atomic_raise(whole.extremes[i], part.extremes[i]);
  });
}

// A thread for each pixel, because one on the rim reads dozens of labels.
void add_outlines(Stream& stream, const LabelView& objects, ShapeSums* shapes) {
  each_point(stream, Grid(objects.rows.width, objects.rows.height), [=] __device__(Point p) {
    const Label label = objects[p];
    if (label == 0) return;
    ShapeSums part{};
    part.add_outline(objects, p);
    for (int i = ShapeSums::kStraight; i < ShapeSums::kTotals; ++i) {
      atomic_add(shapes[label].totals[i], part.totals[i]);
    }
  });
}

__device__ void add_moments(Moments& whole, const Moments& part) {
  for (int i = 0; i < FloatSum::kDigits; ++i) atomic_add(whole.sum.digits[i], part.sum.digits[i]);
  for (int i = 0; i < SquareSum::kDigits; ++i) {
    atomic_add(whole.squares.digits[i], part.squares.digits[i]);
  }
  atomic_raise(whole.highest_key, part.highest_key);
  atomic_raise(whole.lowest_key_inverted, part.lowest_key_inverted);
}

template <class Sample>
void add_intensities(Stream& stream, const LabelView& objects, const DeviceImage& image,
                     const ObjectSums& object_sums) {
  const Rows<const Sample> samples = image.rows<const Sample>();
  each_stretch(stream, objects, [=] __device__(Label label, Point first, int end) {
    for (int i = 0; i < object_sums.channels; ++i) {
      Moments part{};
      for (int y = first.y; y < end; ++y) part.add(samples[y][first.x * object_sums.channels + i]);
      add_moments(object_sums.intensities(label)[i], part);
    }
  });
}

// Of a step's input, over its second operand if it has one.
std::pair<DeviceBuffer, ObjectSums> sum_objects(const StepContext& context, bool with_thickness) {
  Stream& stream = context.stream;
  const DeviceImage& input = context.input;
  const Label count = room_for_objects(stream, input);
  announce_objects(context.step, count);
  const int channels = context.other != nullptr ? context.other->shape.channels : 0;
  const std::size_t shape_bytes = input.shape_sums ? 0 : sizeof(ShapeSums);
  const std::size_t bytes = (count + 1) * (channels * sizeof(Moments) + shape_bytes);
  DeviceBuffer memory = bytes > 0 ? stream.allocate_zeros(bytes) : stream.allocate(1);
  auto* intensities = memory.as<Moments>();
  auto* shapes = input.shape_sums
                     ? input.shape_sums->as<ShapeSums>()
                     : reinterpret_cast<ShapeSums*>(intensities + (count + 1) * channels);
  const ObjectSums object_sums{count, channels, shapes, intensities};
  if (!input.shape_sums) {
    add_positions(stream, input.labels(), shapes);
    add_outlines(stream, input.labels(), shapes);
  }
  if (with_thickness && !input.has_depths) find_depths(stream, input, shapes);
  if (context.other != nullptr) {
    with_sample_type(context.other->shape.type, [&]<class Sample>(Sample) {
      add_intensities<Sample>(stream, input.labels(), *context.other, object_sums);
    });
  }
  return {std::move(memory), object_sums};
}

template <class Sample>
void paint_means(const StepContext& context, const ObjectSums& object_sums,
                 const DeviceImage& result) {
  const int channels = object_sums.channels;
  const std::size_t size = (object_sums.count + 1) * channels;
  const DeviceBuffer memory = context.stream.allocate(size * sizeof(Sample));
  auto* palette = memory.as<Sample>();
  each_index(context.stream, size, [=] __device__(std::uint32_t i) {
    const Label label = i / channels;
    palette[i] = object_sums.has(label) ? mean_sample<Sample>(object_sums.shapes[label],
                                                              object_sums.all_intensities[i])
                                        : 0;
  });
  const LabelView objects = context.input.labels();
  const Rows<Sample> rows = result.rows<Sample>();
  each_pixel(context.stream, result.shape, [=] __device__(Point p) {
    for (int i = 0; i < channels; ++i) {
      rows[p.y][p.x * channels + i] = palette[objects[p] * channels + i];
    }
  });
}

}  // namespace

StageResult measure(const StepContext& context) {
  Stream& stream = context.stream;
  const auto sums = sum_objects(context, true);
  const ObjectSums object_sums = sums.second;
  const Measurements columns = measurements(context.step);
  const std::size_t room = object_sums.count;
  const std::size_t width = columns.count();
  const std::function<Label()> count = context.input.object_count
                                           ? context.input.object_count
                                           : [all = object_sums.count] { return all; };
  StageResult stage{nullptr, {{context.step.value_name("count"), count}}};
  if (room == 0) {
    stage.result = std::make_unique<PendingTable>([columns] { return object_table(columns, {}); });
    return stage;
  }
  const std::size_t bytes = room * width * sizeof(double);
  const auto memory = std::make_shared<DeviceBuffer>(stream.allocate(bytes));
  auto* cells = memory->as<double>();
  each_index(stream, room, [=] __device__(std::uint32_t row) {
    const auto put = [&](int column, double value) { cells[column * room + row] = value; };
    if (object_sums.has(row + 1)) {
      columns.of(row + 1, object_sums.shapes[row + 1], object_sums.intensities(row + 1), put);
    } else {
      for (int column = 0; column < static_cast<int>(width); ++column) put(column, 0);
    }
  });
  stage.result = std::make_unique<PendingTable>([=, &stream] {
    const auto read = stream.read_back(memory->as<void>(), bytes);
    return object_table(columns, {static_cast<const double*>(read()), room * width});
  });
  return stage;
}

StageResult filter(const StepContext& context) {
  Stream& stream = context.stream;
  const Criteria wanted = criteria(context.step);
  const Measurements columns = measurements(context.step);
  const auto sums = sum_objects(context, wanted.needs_thickness);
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
  auto* kept_shapes =
      result->shape_sums.emplace(stream.allocate((object_sums.count + 1) * sizeof(ShapeSums)))
          .as<ShapeSums>();
  each_index(stream, object_sums.count + 1, [=] __device__(Label label) {
    const Label number = numbers.of(label);
    if (number != 0) kept_shapes[renumbers ? number : label] = object_sums.shapes[label];
    if (renumbers ? label == 0 || label > *numbers.total : number == 0) kept_shapes[label] = {};
  });
  const Rows<const Label> objects = context.input.rows<const Label>();
  const Rows<Label> labels = result->rows<Label>();
  each_point(stream, Grid(labels.stride / 4, labels.height), [=] __device__(Point at) {
    Pack<Label, 4> pack = load_pack<4>(objects[at.y], at.x);
    for (int i = 0; i < 4; ++i) {
      Label& label = pack.samples[i];
      const Label number = label != 0 && 4 * at.x + i < labels.width ? numbers.of(label) : 0;
      if (renumbers || number == 0) label = number;
    }
    store_pack(labels[at.y], at.x, pack);
  });
  if (!renumbers) result->highest_label = kept.highest();
  return counted(context, std::move(result));
}

StageResult paint(const StepContext& context) {
  const auto sums = sum_objects(context, false);
  DeviceImagePtr result = context.stream.allocate(context.step.shape);
  with_sample_type(result->shape.type, [&]<class Sample>(Sample) {
    paint_means<Sample>(context, sums.second, *result);
  });
  return {std::move(result)};
}

StageResult overlay(const StepContext& context) {
  const DeviceImage& image = *context.operand("image");
  const DeviceImagePtr stretched =
      image.shape.type == Type::kU8 ? nullptr
                                    : stretch(context.stream, image, display_stretch(image.shape));
  const auto picture = (stretched ? *stretched : image).rows<const std::uint8_t>();
  const int channels = image.shape.channels;
  const Pen pen = overlay_pen(context.step);
  const LabelView objects = context.input.labels();
  DeviceImagePtr result = context.stream.allocate(context.step.shape);
  const Rows<std::uint8_t> rows = result->rows<std::uint8_t>();
  each_pixel(context.stream, result->shape,
             [=] __device__(Point p) { pen.draw(objects, picture, channels, rows, p); });
  return {std::move(result)};
}

}  // namespace cytomill::gpu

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
struct Census {
  Label count;
  int channels;
  ShapeSums* shapes;
  Moments* all_levels;

  [[nodiscard]] __device__ bool has(Label label) const {
    return shapes[label].totals[ShapeSums::kArea] > 0;
  }

  // One for each channel.
  [[nodiscard]] __device__ Moments* levels(Label label) const {
    return all_levels + label * channels;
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
void add_levels(Stream& stream, const LabelView& objects, const DeviceImage& image,
                const Census& census) {
  const Rows<const Sample> samples = image.rows<const Sample>();
  each_stretch(stream, objects, [=] __device__(Label label, Point first, int end) {
    for (int i = 0; i < census.channels; ++i) {
      Moments part{};
      for (int y = first.y; y < end; ++y) part.add(samples[y][first.x * census.channels + i]);
      add_moments(census.levels(label)[i], part);
    }
  });
}

// Of a step's input, over its second operand if it has one.
std::pair<DeviceBuffer, Census> take_census(const Call& call, bool with_thickness) {
  Stream& stream = call.stream;
  const DeviceImage& input = call.input;
  const Label count = room_for_objects(stream, input);
  announce_objects(call.step, count);
  const int channels = call.other != nullptr ? call.other->shape.channels : 0;
  const std::size_t shape_bytes = input.shape_sums ? 0 : sizeof(ShapeSums);
  const std::size_t bytes = (count + 1) * (channels * sizeof(Moments) + shape_bytes);
  DeviceBuffer memory = bytes > 0 ? stream.allocate_zeros(bytes) : stream.allocate(1);
  auto* levels = memory.as<Moments>();
  auto* shapes = input.shape_sums ? input.shape_sums->as<ShapeSums>()
                                  : reinterpret_cast<ShapeSums*>(levels + (count + 1) * channels);
  const Census census{count, channels, shapes, levels};
  if (!input.shape_sums) {
    add_positions(stream, input.labels(), shapes);
    add_outlines(stream, input.labels(), shapes);
  }
  if (with_thickness && !input.has_depths) find_depths(stream, input, shapes);
  if (call.other != nullptr) {
    with_sample_type(call.other->shape.type, [&]<class Sample>(Sample) {
      add_levels<Sample>(stream, input.labels(), *call.other, census);
    });
  }
  return {std::move(memory), census};
}

template <class Sample>
void paint_means(const Call& call, const Census& census, const DeviceImage& result) {
  const int channels = census.channels;
  const std::size_t size = (census.count + 1) * channels;
  const DeviceBuffer memory = call.stream.allocate(size * sizeof(Sample));
  auto* palette = memory.as<Sample>();
  each_index(call.stream, size, [=] __device__(std::uint32_t i) {
    const Label label = i / channels;
    palette[i] =
        census.has(label) ? mean_sample<Sample>(census.shapes[label], census.all_levels[i]) : 0;
  });
  const LabelView objects = call.input.labels();
  const Rows<Sample> rows = result.rows<Sample>();
  each_pixel(call.stream, result.shape, [=] __device__(Point p) {
    for (int i = 0; i < channels; ++i) {
      rows[p.y][p.x * channels + i] = palette[objects[p] * channels + i];
    }
  });
}

}  // namespace

StageResult measure(const Call& call) {
  Stream& stream = call.stream;
  const auto sums = take_census(call, true);
  const Census census = sums.second;
  const Measurements columns = measurements(call.step);
  const std::size_t room = census.count;
  const std::size_t width = measurement_names(columns).size();
  const std::function<Label()> count =
      call.input.object_count ? call.input.object_count : [all = census.count] { return all; };
  StageResult stage{nullptr, {{call.step.value_name("count"), count}}};
  if (room == 0) {
    stage.result = std::make_unique<PendingTable>([columns] { return object_table(columns, {}); });
    return stage;
  }
  const std::size_t bytes = room * width * sizeof(double);
  const auto memory = std::make_shared<DeviceBuffer>(stream.allocate(bytes));
  auto* cells = memory->as<double>();
  each_index(stream, room, [=] __device__(std::uint32_t row) {
    const auto put = [&](int column, double value) { cells[column * room + row] = value; };
    if (census.has(row + 1)) {
      columns.of(row + 1, census.shapes[row + 1], census.levels(row + 1), put);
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

StageResult filter(const Call& call) {
  Stream& stream = call.stream;
  const Criteria wanted = criteria(call.step);
  const Measurements columns = measurements(call.step);
  const auto sums = take_census(call, wanted.needs_thickness);
  const Census census = sums.second;
  const Numbering kept(stream, census.count + 1);
  const Numbers numbers = kept.numbers();
  each_index(stream, census.count, [=] __device__(std::uint32_t row) {
    if (census.has(row + 1) &&
        wanted.pass(columns, row + 1, census.shapes[row + 1], census.levels(row + 1))) {
      atomic_set_bit(numbers.bits, row + 1);
    }
  });
  DeviceImagePtr result = stream.allocate(call.step.shape);
  result->object_count = kept.count();
  result->most_objects = census.count;
  const bool renumbers = !call.step.keeps_numbers_of();
  result->has_depths = wanted.needs_thickness || call.input.has_depths;
  auto* kept_shapes =
      result->shape_sums.emplace(stream.allocate((census.count + 1) * sizeof(ShapeSums)))
          .as<ShapeSums>();
  each_index(stream, census.count + 1, [=] __device__(Label label) {
    const Label number = numbers.of(label);
    if (number != 0) kept_shapes[renumbers ? number : label] = census.shapes[label];
    if (renumbers ? label == 0 || label > *numbers.total : number == 0) kept_shapes[label] = {};
  });
  const Rows<const Label> objects = call.input.rows<const Label>();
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
  return counted(call, std::move(result));
}

StageResult paint(const Call& call) {
  const auto sums = take_census(call, false);
  DeviceImagePtr result = call.stream.allocate(call.step.shape);
  with_sample_type(result->shape.type,
                   [&]<class Sample>(Sample) { paint_means<Sample>(call, sums.second, *result); });
  return {std::move(result)};
}

StageResult overlay(const Call& call) {
  const DeviceImage& image = *call.operand("image");
  const DeviceImagePtr stretched = image.shape.type == Type::kU8
                                       ? nullptr
                                       : stretch(call.stream, image, display_stretch(image.shape));
  const auto picture = (stretched ? *stretched : image).rows<const std::uint8_t>();
  const int channels = image.shape.channels;
  const Pen pen = overlay_pen(call.step);
  const LabelView objects = call.input.labels();
  DeviceImagePtr result = call.stream.allocate(call.step.shape);
  const Rows<std::uint8_t> rows = result->rows<std::uint8_t>();
  each_pixel(call.stream, result->shape,
             [=] __device__(Point p) { pen.draw(objects, picture, channels, rows, p); });
  return {std::move(result)};
}

}  // namespace cytomill::gpu

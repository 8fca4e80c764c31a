// Each thread adds up a short stretch of a column, and then adds that to its object's sums with
// atomics.

#include <cstdint>

#include "gpu/kernels/for_each.cuh"
#include "gpu/kernels/labelling/labels.h"
#include "gpu/kernels/object_sums.cuh"
#include "gpu/steps/segmentation/distance.h"
#include "pipeline/steps/objects.h"
#include "pipeline/steps/partials.h"

namespace cytomill::gpu {

namespace {

void add_positions(Stream& stream, const LabelView& objects, Point corner, ShapeSums* shapes) {
  each_stretch(stream, objects, [=] __device__(Label label, Point p, int end) {
    ShapeSums part{};
    for (; p.y < end; ++p.y) part.add_position({p.x + corner.x, p.y + corner.y});
    ShapeSums& whole = shapes[label];
    for (int i = 0; i < ShapeSums::kStraight; ++i) atomic_add(whole.totals[i], part.totals[i]);
    for (int i = 0; i < ShapeSums::kDepth; ++i) atomic_raise(whole.extremes[i], part.extremes[i]);
  });
}

// A thread for each pixel, because one on the rim reads dozens of labels.
void add_outlines(Stream& stream, const LabelView& objects, const LabelView& counted,
                  ShapeSums* shapes) {
  each_point(stream, Grid(objects.rows.width, objects.rows.height), [=] __device__(Point p) {
    const Label label = counted[p];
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
                     const ObjectSums& object_sums, int first_channel) {
  const Rows<const Sample> samples = image.rows<const Sample>();
  const int channels = image.shape.channels;
  each_stretch(stream, objects, [=] __device__(Label label, Point first, int end) {
    for (int i = 0; i < channels; ++i) {
      Moments part{};
      for (int y = first.y; y < end; ++y) part.add(samples[y][first.x * channels + i]);
      add_moments(object_sums.intensities(label)[first_channel + i], part);
    }
  });
}

}  // namespace

std::pair<DeviceBuffer, ObjectSums> sum_objects(const StepContext& context, WantedSums wanted) {
  return sum_objects(context, wanted, context.input.labels());
}

std::pair<DeviceBuffer, ObjectSums> sum_objects(const StepContext& context, WantedSums wanted,
                                                const LabelView& counted) {
  Stream& stream = context.stream;
  const DeviceImage& input = context.input;
  const Label count = room_for_objects(stream, input);
  announce_objects(context.step, count);
  const int channels = measurements(context.step).summed_channels();
  const std::size_t shape_bytes = input.shape_sums ? 0 : sizeof(ShapeSums);
  const std::size_t bytes = (count + 1) * (channels * sizeof(Moments) + shape_bytes);
  DeviceBuffer memory = bytes > 0 ? stream.allocate_zeros(bytes) : stream.allocate(1);
  auto* intensities = memory.as<Moments>();
  auto* shapes = input.shape_sums
                     ? input.shape_sums->as<ShapeSums>()
                     : reinterpret_cast<ShapeSums*>(intensities + (count + 1) * channels);
  const ObjectSums object_sums{count, channels, shapes, intensities};
  if (!input.shape_sums) add_positions(stream, counted, corner_of(context.step), shapes);
  if (wanted.perimeter && !input.has_outlines)
    add_outlines(stream, input.labels(), counted, shapes);
  // Outlines are added up, so the sums that stay with the labels must not get them twice.
  if (wanted.perimeter && input.shape_sums) input.has_outlines = true;
  if (wanted.thickness && !input.has_depths) find_depths(stream, input, counted, shapes);
  int first_channel = 0;
  for (const BackendValue* operand : context.operands.subspan(1, summed_images(context.step))) {
    const DeviceImage& image = as_image(*operand);
    with_sample_type(image.shape.type, [&]<class Sample>(Sample) {
      add_intensities<Sample>(stream, counted, image, object_sums, first_channel);
    });
    first_channel += image.shape.channels;
  }
  return {std::move(memory), object_sums};
}

Scratch object_sums_scratch(const Step& step, bool with_thickness, double more_per_object) {
  return {with_thickness ? kDistanceBytes * padded_pixels_of(step) : 0,
          sizeof(ShapeSums) + 1.0 * measurements(step).summed_channels() * sizeof(Moments) +
              more_per_object};
}

}  // namespace cytomill::gpu

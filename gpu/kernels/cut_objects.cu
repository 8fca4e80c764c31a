// The cut objects are numbered, and their sums and samples are packed in that order.

#include <cstdint>
#include <optional>
#include <span>

#include "gpu/kernels/cut_objects.cuh"
#include "gpu/kernels/labelling/numbering.cuh"
#include "pipeline/steps/partials.h"

namespace cytomill::gpu {
namespace {

using Reader = std::function<const void*()>;

struct LabelledSums {
  Label label;
  ShapeSums shape;
};

void mark_cut(Stream& stream, const PartialRequest& request, const ObjectSums& object_sums,
              Numbers cut) {
  const std::size_t listed = request.lies_elsewhere.size();
  std::optional<DeviceBuffer> list;
  if (listed > 0) list = stream.upload(std::as_bytes(std::span(request.lies_elsewhere)));
  const std::uint8_t* lies_elsewhere = list ? list->as<std::uint8_t>() : nullptr;
  const Rect tile = request.tile();
  each_index(stream, object_sums.count, [=] __device__(std::uint32_t row) {
    const Label label = row + 1;
    if (object_sums.has(label) && (touches_rim(object_sums.shapes[label], tile) ||
                                   (label < listed && lies_elsewhere[label] != 0))) {
      atomic_set_bit(cut.bits, label);
    }
  });
}

void pack_sums(Stream& stream, const ObjectSums& object_sums, Numbers cut, LabelledSums* sums,
               Moments* intensities) {
  each_index(stream, object_sums.count, [=] __device__(std::uint32_t row) {
    const Label number = cut.of(row + 1);
    if (number == 0) return;
    sums[number - 1] = {row + 1, object_sums.shapes[row + 1]};
    for (int i = 0; i < object_sums.channels; ++i)
      intensities[(number - 1) * object_sums.channels + i] = object_sums.intensities(row + 1)[i];
  });
}

// Packs one channel of the cut objects' pixels. `starts` has each one's place, and then the total.
template <class Packed, class Sample>
Reader download_samples(Stream& stream, const LabelView& objects, Numbers cut,
                        std::span<const std::uint32_t> starts, const DeviceImage& image,
                        int channel) {
  const DeviceBuffer cursors = stream.upload(std::as_bytes(starts));
  const DeviceBuffer memory = stream.allocate(starts.back() * sizeof(Packed));
  auto* next = cursors.as<std::uint32_t>();
  auto* packed = memory.as<Packed>();
  const Rows<const Sample> samples = image.rows<const Sample>();
  const int channels = image.shape.channels;
  each_stretch(stream, objects, [=] __device__(Label label, Point p, int end) {
    const Label number = cut.of(label);
    if (number == 0) return;
    Packed* place = packed + atomicAdd(&next[number - 1], end - p.y);
    for (; p.y < end; ++p.y) *place++ = samples[p.y][p.x * channels + channel];
  });
  return stream.read_back(packed, starts.back() * sizeof(Packed));
}

// A reader for each channel that has a median, and then one for the parents, if they are wanted.
std::vector<Reader> download_all_samples(const StepContext& context, const LabelView& objects,
                                         Numbers cut, std::span<const LabelledSums> sums) {
  const Measurements& columns = context.step.partial->columns;
  std::vector<std::uint32_t> starts = {0};
  for (const LabelledSums& own : sums)
    starts.push_back(starts.back() + own.shape.totals[ShapeSums::kArea]);
  std::vector<Reader> readers;
  for (std::size_t operand = 1; columns.has_medians && std::ssize(readers) < columns.channels;
       ++operand) {
    const DeviceImage& image = as_image(*context.operands[operand]);
    with_sample_type(image.shape.type, [&]<class Sample>(Sample) {
      for (int i = 0; i < image.shape.channels; ++i) {
        readers.push_back(
            download_samples<float, Sample>(context.stream, objects, cut, starts, image, i));
      }
    });
  }
  if (const DeviceImage* parents = context.operand("parent")) {
    readers.push_back(
        download_samples<Label, Label>(context.stream, objects, cut, starts, *parents, 0));
  }
  return readers;
}

template <class T>
std::vector<T> part_of(const Reader& read, std::size_t first, std::size_t count) {
  const T* start = static_cast<const T*>(read()) + first;
  return {start, start + count};
}

}  // namespace

std::function<std::vector<CutObject>()> download_cut_objects(const StepContext& context,
                                                             const LabelView& objects,
                                                             const ObjectSums& object_sums) {
  Stream& stream = context.stream;
  const Measurements columns = context.step.partial->columns;
  const Numbering cut(stream, object_sums.count + 1);
  mark_cut(stream, *context.step.partial, object_sums, cut.numbers());
  const std::size_t count = cut.count()();
  if (count == 0) return [] { return std::vector<CutObject>(); };

  const std::size_t channels = object_sums.channels;
  const std::size_t bytes = count * (sizeof(LabelledSums) + channels * sizeof(Moments));
  const DeviceBuffer memory = stream.allocate(bytes);
  auto* packed = memory.as<LabelledSums>();
  pack_sums(stream, object_sums, cut.numbers(), packed, reinterpret_cast<Moments*>(packed + count));
  const auto read_sums = [count, read = stream.read_back(packed, bytes)] {
    return std::span(static_cast<const LabelledSums*>(read()), count);
  };
  const std::vector<Reader> samples =
      columns.has_medians || columns.has_parent
          ? download_all_samples(context, objects, cut.numbers(), read_sums())
          : std::vector<Reader>();
  return [=] {
    std::vector<CutObject> found;
    const auto* intensities = reinterpret_cast<const Moments*>(read_sums().data() + count);
    std::size_t first = 0;
    for (const auto& [label, shape] : read_sums()) {
      CutObject& object =
          found.emplace_back(CutObject{label, shape, {intensities, intensities + channels}});
      const std::size_t area = shape.totals[ShapeSums::kArea];
      for (int i = 0; columns.has_medians && i < columns.channels; ++i)
        object.samples.push_back(part_of<float>(samples[i], first, area));
      if (columns.has_parent) object.parents = part_of<Label>(samples.back(), first, area);
      intensities += channels;
      first += area;
    }
    return found;
  };
}

}  // namespace cytomill::gpu

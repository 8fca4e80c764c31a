// Connected components, as union-find over runs. Roots are then numbered in raster order, by a
// prefix sum.

#include "gpu/kernels/labelling/labels.h"

#include <cstdint>
#include <utility>

#include "gpu/kernels/labelling/numbering.cuh"
#include "gpu/kernels/labelling/runs.cuh"

namespace cytomill::gpu {

// With nodes in raster order, a component's root is the run that has its first pixel. So numbering
// the roots numbers the components.
DeviceImagePtr label_components(Stream& stream, const DeviceImage& mask, int connectivity) {
  const JoinedRuns runs(stream, mask.rows<std::uint32_t>(), connectivity,
                        [] __device__(Point) { return 0U; });
  const RunForest forest = runs.forest;
  const Numbering roots(stream, 1 + runs.nodes);
  const Numbers numbers = roots.numbers();
  each_point(stream, runs.words, [forest, numbers] __device__(Point at) {
    const Word word = word_at(forest.mask, at);
    for (std::uint32_t rest = word.run_starts(); rest != 0; rest &= rest - 1) {
      const Node node = word.node(rest);
      const Node root = forest.sets.final_root(node);
      forest.sets.parents[node] = root;
      if (root == node) atomic_set_bit(numbers.bits, node);
    }
  });
  DeviceImagePtr result = stream.allocate(mask.shape.plane(Type::kLabels));
  result->object_count = roots.count();

  const Rows<Label> labels = result->rows<Label>();
  each_point(stream, Grid(labels.stride / 4, labels.height), [=] __device__(Point at) {
    const Word word = word_at(forest.mask, {at.x / 8, at.y});
    Pack<Label, 4> pack{};
    Label label = 0;
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t pixel = word.bits & 1U << (at.x % 8 * 4 + i);
      if (pixel != 0 && label == 0) label = numbers.of(forest.sets.final_root(word.node(pixel)));
      if (pixel == 0) label = 0;
      pack.samples[i] = label;
    }
    store_pack(labels[at.y], at.x, pack);
  });
  return result;
}

void renumber(Stream& stream, DeviceImage& labels, Label highest) {
  const Rows<Label> rows = labels.rows<Label>();
  // Inverted, so that 0 stands for none.
  const DeviceBuffer memory = stream.allocate_zeros((highest + 1) * sizeof(std::uint32_t));
  auto* first_pixels = memory.as<std::uint32_t>();
  each_stretch(stream, labels.labels(), [=] __device__(Label label, Point first, int) {
    atomic_raise(first_pixels[label], ~rows.index_of(first));
  });
  const Numbering firsts(stream, labels.shape.pixels());
  const Numbers numbers = firsts.numbers();
  each_index(stream, highest + 1, [=] __device__(Label label) {
    if (first_pixels[label] != 0) atomic_set_bit(numbers.bits, ~first_pixels[label]);
  });
  labels.object_count = firsts.count();
  labels.most_objects = highest;
  each_pixel(stream, labels.shape, [=] __device__(Point p) {
    if (rows[p] != 0) rows[p] = numbers.of(~first_pixels[rows[p]]);
  });
}

void count_with_gaps(Stream& stream, DeviceImage& labels, Label highest) {
  const Numbering used(stream, highest + 1);
  const Numbers numbers = used.numbers();
  // Most stretches find their object's bit set already, and so need no atomic update.
  each_stretch(stream, labels.labels(), [numbers] __device__(Label label, Point, int) {
    if ((numbers.bits[label / 32] >> label % 32 & 1U) == 0) atomic_set_bit(numbers.bits, label);
  });
  labels.object_count = used.count();
  labels.highest_label = used.highest();
  labels.most_objects = highest;
}

Label highest_label(Stream& stream, const DeviceImage& labels) {
  if (labels.highest_label) return labels.highest_label();
  if (labels.object_count) return labels.object_count();
  const DeviceBuffer memory = stream.allocate_zeros(sizeof(Label));
  auto* highest = memory.as<Label>();
  each_stretch(stream, labels.labels(),
               [highest] __device__(Label label, Point, int) { atomic_raise(*highest, label); });
  return stream.read_back<Label>(highest)();
}

Label room_for_objects(Stream& stream, const DeviceImage& labels) {
  constexpr Label kSmall = 4096;
  return labels.most_objects.value_or(kSmall) < kSmall ? labels.most_objects.value_or(0)
                                                       : highest_label(stream, labels);
}

StageResult counted(const StepContext& context, DeviceImagePtr labels) {
  const LazyValue count = labels->object_count;
  return {std::move(labels), {{context.step.value_name("count"), count}}};
}

}  // namespace cytomill::gpu

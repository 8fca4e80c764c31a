// find_runs. Each run's first pixel sets a bit, and the bits' numbers are the runs' places.

#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/kernels/labelling/numbering.cuh"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

StageResult find_runs(const StepContext& context) {
  Stream& stream = context.stream;
  const Shape& shape = context.input.shape;
  const LabelView objects = context.input.labels();
  const Numbering starts(stream, shape.pixels());
  const Numbers numbers = starts.numbers();
  each_pixel(stream, shape, [=] __device__(Point p) {
    if (objects[p] != 0 && objects[p] != objects[{p.x - 1, p.y}])
      atomic_set_bit(numbers.bits, objects.rows.index_of(p));
  });
  const std::size_t count = starts.count()();
  if (count == 0)
    return {std::make_unique<PendingData>([] { return Partial(std::vector<Run>()); })};

  const DeviceBuffer memory = stream.allocate(count * sizeof(Run));
  auto* runs = memory.as<Run>();
  each_pixel(stream, shape, [=] __device__(Point p) {
    const Label label = objects[p];
    if (label == 0) return;
    Run& run = runs[numbers.count_up_to(objects.rows.index_of(p)) - 1];
    if (label != objects[{p.x + 1, p.y}]) run.end = p.x + 1;
    if (label == objects[{p.x - 1, p.y}]) return;
    run.y = p.y;
    run.start = p.x;
    run.label = label;
  });
  return {
      std::make_unique<PendingData>([count, read = stream.read_back(runs, count * sizeof(Run))] {
        const auto* first = static_cast<const Run*>(read());
        return Partial(std::vector(first, first + count));
      })};
}

}  // namespace

std::vector<StepEntry> steps_in_runs() {
  return {{"find_runs", find_runs, Fuses::kNone, scratch_per_pixel<sizeof(Run) + 1>}};
}

}  // namespace cytomill::gpu

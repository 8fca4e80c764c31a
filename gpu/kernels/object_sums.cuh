#pragma once

// Exact sums for each object, which measure, filter and paint start from.

#include <utility>

#include "core/math/objects.h"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {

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

// The sums that take a kernel of their own, and so are left out unless they are needed.
struct WantedSums {
  bool perimeter = false;
  bool thickness = false;
};

// Sums the objects of a step's input, over the channels of its other operands. It reuses what a
// filter left with the labels. The buffer must outlive the kernels that read the sums.
std::pair<DeviceBuffer, ObjectSums> sum_objects(const StepContext& context, WantedSums wanted);
// The same for a tile. `counted` is the input, cleared outside that tile.
std::pair<DeviceBuffer, ObjectSums> sum_objects(const StepContext& context, WantedSums wanted,
                                                const LabelView& counted);

// The scratch of a step that calls sum_objects(), and takes that many further bytes for each
// object.
Scratch object_sums_scratch(const Step& step, bool with_thickness, double more_per_object);

}  // namespace cytomill::gpu

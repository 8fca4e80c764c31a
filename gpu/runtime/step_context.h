#pragma once

// What a step's function is given.

#include <cstddef>
#include <span>

#include "gpu/kernels/points.h"
#include "gpu/runtime/device_image.h"
#include "gpu/runtime/stream.h"
#include "pipeline/execute/backend.h"

namespace cytomill::gpu {

struct StepContext {
  Stream& stream;
  std::span<const Step> stage;
  const Step& step;          // The one step of the stage that is not a point step.
  const DeviceImage& input;  // The stage's main input.
  const DeviceImage* other;  // The step's second operand, or null.
  // The point steps on each side of it, as far as its StepEntry allows them.
  PointRun before;
  PointRun after;
  std::span<const BackendValue* const> operands{};  // All that the stage reads.

  // The image that a parameter names, in a step that fuses with no other. Null if that parameter
  // was not given.
  [[nodiscard]] const DeviceImage* operand(std::string_view parameter) const {
    const std::optional<std::size_t> index = step.operand_index(parameter);
    return index ? &as_image(*operands[*index]) : nullptr;
  }
};

// One run of a filter over an image.
struct TilePass {
  const DeviceImage& input;
  const PointRun& before;  // Empty unless fits_shared_memory() holds.
  int radius;
  Border border;
  Shape result;  // The shape that the filter itself gives. For a mask, it computes u8.
  const PointRun& after;
};

// The pass of a step that makes only one.
inline TilePass whole_pass(const StepContext& context, int radius, Border border) {
  return {context.input, context.before, radius, border, context.step.shape, context.after};
}

}  // namespace cytomill::gpu

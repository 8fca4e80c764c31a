#pragma once

// A run of point steps, which a kernel applies while the pixels are in registers.

#include <optional>

#include "core/math/point_ops.h"
#include "gpu/runtime/device_image.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// How many point steps fuse on each side of a filter. They travel as a kernel's parameters.
inline constexpr int kMaxFusedPoints = 7;

struct FusedOp {
  PointOp point;
  Raster other;                      // Has no rows if the step has one operand.
  const Triple* measured = nullptr;  // If not null, an earlier kernel put the constants here.
};

struct PointRun {
  int count = 0;
  FusedOp ops[kMaxFusedPoints + 1];  // With room for a step's own last operation.

  void append(const PointOp& op, const DeviceImage* other = nullptr,
              const Triple* measured = nullptr) {
    ops[count++] = {op, other != nullptr ? other->raster() : Raster{}, measured};
  }

  // Returns a run that applies `op` first, and then this run.
  [[nodiscard]] PointRun following(const PointOp& op, const DeviceImage* other,
                                   const Triple* measured = nullptr) const {
    PointRun run;
    run.append(op, other, measured);
    for (int i = 0; i < count; ++i) run.ops[run.count++] = ops[i];
    return run;
  }

  [[nodiscard]] Shape result_for(const Shape& input) const {
    if (count == 0) return input;
    return {ops[count - 1].point.type, input.width, input.height, ops[count - 1].point.channels};
  }
};

// Applies a run of point steps. With `type`, the result is then converted to that, as by
// Lane::convert.
DeviceImagePtr map_pixels(Stream& stream, const DeviceImage& input, const PointRun& run,
                          std::optional<Type> type = std::nullopt);

}  // namespace cytomill::gpu

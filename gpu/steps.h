#pragma once

// Each function queues its kernels on the stream and returns at once.

#include <cstddef>
#include <span>

#include "gpu/device_image.h"
#include "gpu/stream.h"
#include "pipeline/backend.h"

namespace cytomill::gpu {

struct Call {
  Stream& stream;
  std::span<const Step> steps;  // One, unless they were fused.
  std::span<const Resident* const> operands;

  [[nodiscard]] const Step& step() const { return steps.back(); }
  [[nodiscard]] const DeviceImage& input() const {
    return static_cast<const DeviceImage&>(*operands[0]);
  }
};

// color.cu
StageResult gray(const Call& call);
// filters.cu
StageResult gaussian(const Call& call);
// edges.cu: canny also takes in a gray and a gaussian before it, when canny_chain_length counts
// them.
StageResult canny(const Call& call);
// How many steps at the start of `chain` one call of canny can run. 0 if none.
std::size_t canny_chain_length(std::span<const Step> chain);

// masks.cu: as Lane::convert.
DeviceImagePtr convert(Stream& stream, const DeviceImage& from, Type to);

}  // namespace cytomill::gpu

#pragma once

// Each function queues its kernels on the stream and returns at once, unless it must know how many
// objects there are.

#include <cstddef>
#include <span>

#include "gpu/kernels/points.h"
#include "gpu/runtime/device_image.h"
#include "gpu/runtime/stream.h"
#include "pipeline/execute/backend.h"
#include "pipeline/steps/morphology.h"

namespace cytomill::gpu {

struct Call {
  Stream& stream;
  std::span<const Step> stage;
  const Step& step;          // The stage's step that is not a point step.
  const DeviceImage& input;  // The stage's.
  const DeviceImage* other;  // The step's second operand, or null.
  // The point steps on each side of it, as far as its entry in stages.cpp allows them.
  PointRun before;
  PointRun after;
  std::span<const Resident* const> operands{};  // The stage's.

  // For a step that fuses with none. Null if that parameter was not given.
  [[nodiscard]] const DeviceImage* operand(std::string_view parameter) const {
    const std::optional<std::size_t> index = step.operand_index(parameter);
    return index ? static_cast<const DeviceImage*>(operands[*index]) : nullptr;
  }
};

// One run of a filter over an image.
struct TilePass {
  const DeviceImage& input;
  const PointRun& before;  // Empty unless can_stage() holds.
  int radius;
  Border border;
  Shape result;  // Of the filter itself. For a mask, the filter computes u8.
  const PointRun& after;
};

// For a step that takes only one.
inline TilePass whole_pass(const Call& call, int radius, Border border) {
  return {call.input, call.before, radius, border, call.step.shape, call.after};
}

// geometry.cu
StageResult crop(const Call& call);
StageResult resize(const Call& call);

StageResult gaussian(const Call& call);
StageResult median(const Call& call);
StageResult convolve(const Call& call);

// sliding.cu: these cost the same at any radius, and take no point steps before them.
StageResult mean(const Call& call);
DeviceImagePtr box_mean(Stream& stream, const TilePass& pass);
DeviceImagePtr square_extreme(Stream& stream, const TilePass& pass, Extreme extreme);

// squares.cu. Null if the square is too small or too large for it.
DeviceImagePtr extreme_in_tiles(Stream& stream, const TilePass& pass, Extreme extreme);

// stencils.cu
StageResult sharpen(const Call& call);
// For laplacian, roberts, sobel and prewitt.
StageResult edge_filter(const Call& call);

// edges.cu: canny also runs a gray and a gaussian before it, when canny_chain_length counts them.
StageResult canny(const Call& call);
// How many steps at the start of `chain` one call of canny can run. 0 if none.
std::size_t canny_chain_length(std::span<const Step> chain);

// levels.cu. threshold gets only the calls that are not point steps.
StageResult normalize(const Call& call);
StageResult threshold(const Call& call);

// morphology.cu: for erode, dilate, open, close and tophat.
StageResult morphology_filter(const Call& call);
DeviceImagePtr dilate_by_disk(Stream& stream, const DeviceImage& image, int radius);

// statistics.cu: for stats and focus.
StageResult statistics(const Call& call);

// labels.cu
StageResult label(const Call& call);

// masks.cu
StageResult fill_holes(const Call& call);
StageResult cutout(const Call& call);

StageResult distance(const Call& call);
StageResult peaks(const Call& call);
StageResult watershed(const Call& call);

// regions.cu
StageResult regions(const Call& call);
StageResult merge_regions(const Call& call);

// objects.cu
StageResult measure(const Call& call);
StageResult filter(const Call& call);
StageResult paint(const Call& call);
StageResult overlay(const Call& call);

}  // namespace cytomill::gpu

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

struct StepContext {
  Stream& stream;
  std::span<const Step> stage;
  const Step& step;          // The stage's step that is not a point step.
  const DeviceImage& input;  // The stage's.
  const DeviceImage* other;  // The step's second operand, or null.
  // The point steps on each side of it, as far as its entry in stages.cpp allows them.
  PointRun before;
  PointRun after;
  std::span<const BackendValue* const> operands{};  // The stage's.

  // For a step that fuses with none. Null if that parameter was not given.
  [[nodiscard]] const DeviceImage* operand(std::string_view parameter) const {
    const std::optional<std::size_t> index = step.operand_index(parameter);
    return index ? static_cast<const DeviceImage*>(operands[*index]) : nullptr;
  }
};

// One run of a filter over an image.
struct TilePass {
  const DeviceImage& input;
  const PointRun& before;  // Empty unless fits_shared_memory() holds.
  int radius;
  Border border;
  Shape result;  // Of the filter itself. For a mask, the filter computes u8.
  const PointRun& after;
};

// For a step that takes only one.
inline TilePass whole_pass(const StepContext& context, int radius, Border border) {
  return {context.input, context.before, radius, border, context.step.shape, context.after};
}

// geometry.cu
StageResult crop(const StepContext& context);
StageResult resize(const StepContext& context);

StageResult gaussian(const StepContext& context);
StageResult median(const StepContext& context);
StageResult convolve(const StepContext& context);

// sliding.cu: these cost the same at any radius, and take no point steps before them.
StageResult mean(const StepContext& context);
DeviceImagePtr box_mean(Stream& stream, const TilePass& pass);
DeviceImagePtr square_extreme(Stream& stream, const TilePass& pass, Extreme extreme);

// squares.cu. Null if the square is too small or too large for it.
DeviceImagePtr extreme_in_tiles(Stream& stream, const TilePass& pass, Extreme extreme);

// stencils.cu
StageResult sharpen(const StepContext& context);
// For laplacian, roberts, sobel and prewitt.
StageResult edge_filter(const StepContext& context);

// edges.cu: canny also runs a gray and a gaussian before it, when canny_chain_length counts them.
StageResult canny(const StepContext& context);
// How many steps at the start of `chain` one call of canny can run. 0 if none.
std::size_t canny_chain_length(std::span<const Step> chain);

// levels.cu. threshold gets only the calls that are not point steps.
StageResult normalize(const StepContext& context);
StageResult threshold(const StepContext& context);

// morphology.cu: for erode, dilate, open, close and tophat.
StageResult morphology_filter(const StepContext& context);
DeviceImagePtr dilate_by_disk(Stream& stream, const DeviceImage& image, int radius);

// statistics.cu: for stats and focus.
StageResult statistics(const StepContext& context);

// labels.cu
StageResult label(const StepContext& context);

// masks.cu
StageResult fill_holes(const StepContext& context);
StageResult cutout(const StepContext& context);

StageResult distance(const StepContext& context);
StageResult peaks(const StepContext& context);
StageResult watershed(const StepContext& context);

// regions.cu
StageResult regions(const StepContext& context);
StageResult merge_regions(const StepContext& context);

// objects.cu
StageResult measure(const StepContext& context);
StageResult filter(const StepContext& context);
StageResult paint(const StepContext& context);
StageResult overlay(const StepContext& context);

}  // namespace cytomill::gpu

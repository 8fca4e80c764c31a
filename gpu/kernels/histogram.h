#pragma once

// Automatic thresholds and stretches. Their constants are chosen on the device, and go from there
// to the point kernel, so the host does not wait.

#include "core/math/histogram.h"
#include "core/math/sample_bins.h"
#include "gpu/kernels/points.h"
#include "pipeline/steps/tone.h"

namespace cytomill::gpu {

// Adds the image's samples to `counts`, which is on the device.
void count_in_bins(Stream& stream, const DeviceImage& image, const SampleBins& bins,
                   std::uint32_t* counts);

// Puts the constants of the threshold's PointOp in `constants`. `noise` has the percentiles for an
// automatic floor, or is null. Both are on the device.
void choose_threshold(Stream& stream, const DeviceImage& image, const ThresholdSettings& settings,
                      const Triple* noise, Triple* constants);

// Stretches the values between two percentiles, and then applies the point steps `after`. It leaves
// those two values in `levels`, on the device.
DeviceImagePtr stretch(Stream& stream, const DeviceImage& image, const Normalization& plan,
                       const PointRun& after, Triple* levels);

}  // namespace cytomill::gpu

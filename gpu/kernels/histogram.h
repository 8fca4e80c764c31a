#pragma once

// What other steps borrow from threshold and normalize.

#include "gpu/runtime/stream.h"
#include "pipeline/steps/tone.h"

namespace cytomill::gpu {

// Puts ThresholdSettings::choose of an f32 image in `level`, on the device.
void find_otsu_level(Stream& stream, const DeviceImage& image, Triple* level);

DeviceImagePtr stretch(Stream& stream, const DeviceImage& image, const Normalization& plan);

}  // namespace cytomill::gpu

#pragma once

// Exact sums over runs, and over the parts of an image or an object.

#include <cstdint>
#include <span>
#include <vector>

#include "core/image/image.h"
#include "core/image/run.h"
#include "core/math/objects.h"

namespace cytomill::cpu {

// As ShapeSums::add_position on each pixel.
void add_run(const Run& run, ShapeSums& sums);
// As ShapeSums::add_outline on each pixel. The run may be only a part of one.
void add_outline(const Run& run, const Image& labels, ShapeSums& sums);
// Adds the samples under the chosen runs. `intensities` has one for each channel.
void add_intensities(std::span<const Run> runs, std::span<const std::uint32_t> chosen,
                     const Image& image, Moments* intensities);

// Appends one channel's samples under the chosen runs, which floats hold exactly.
void gather_samples(std::span<const Run> runs, std::span<const std::uint32_t> chosen,
                    const Image& image, int channel, std::vector<float>& samples);
// The same for the pixels of a label image.
void gather_labels(std::span<const Run> runs, std::span<const std::uint32_t> chosen,
                   const Image& image, std::vector<Label>& labels);

}  // namespace cytomill::cpu

#pragma once

// The work of one step, and the sizes from which steps and back ends estimate work and memory.
// Work is counted in simple operations, of which the reference does about one a nanosecond.

#include <cstdint>

#include "pipeline/language/program.h"

namespace cytomill {

// These two are for a step whose arguments are all known.
double step_work(const Step& step);
// The width of the window that one pass reads. Before planning, it is that on u8, the narrowest.
int kernel_size_of(const Step& step);

enum class RangeEnd : std::uint8_t { kLow, kHigh };

// Returns the step with each runtime argument set to one end of its allowed range.
Step with_runtime_arguments_at(RangeEnd end, Step step);

// Back ends call this before they allocate anything for each object. It throws if there are too
// many, or if the server has no memory for them.
void announce_objects(const Step& step, std::size_t count);

// These three measure a planned step's main input.
double pixels_of(const Step& step);
double samples_of(const Step& step);
double bytes_of(const Step& step);
// The same count of pixels, with a frame one pixel wide around them.
double framed_pixels_of(const Step& step);

// The bytes of an image, where a mask counts as u8.
double unpacked_bytes(const Shape& shape);

// The work of one pass of the mean over a square.
double box_mean_work(const Shape& image, int radius);
// The work of counting an image's values, for percentiles or a threshold.
double histogram_work(const Shape& image);

}  // namespace cytomill

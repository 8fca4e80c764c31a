#pragma once

// What one step takes. The figures for memory are for the worst pixels, and allow three times the
// size of an array that grows, which is what it holds while it moves.
// tests/unit/server/memory_test.cpp checks them.

#include <cstdint>

#include "pipeline/language/program.h"

namespace cytomill {

struct HostBytes {
  double reference = 0;
  double cpu = 0;
};

// What each of the cpu back end's threads holds.
struct ThreadBytes {
  double each = 0;
  double most = 0;  // However many there are, because a band is never much smaller than this.

  ThreadBytes operator+(const ThreadBytes& other) const {
    return {each + other.each, most + other.most};
  }
};

// Of each object, for a step that calls announce_objects().
struct ObjectCost {
  double work = 0;
  HostBytes scratch{};
  int columns = 0;  // Of the table that has a row for each.
  bool is_limited = true;
};

struct Cost {
  // In simple operations, of which the reference does about one a nanosecond.
  double work = 0;
  // Besides the operands, the result, and the few rows that any step may hold.
  HostBytes scratch{};
  ThreadBytes threads{};
  ObjectCost objects{};
};

// Each is for a step whose arguments are all known.
Cost cost_of(const Step& step);
// The width of the window that one pass reads. Before planning, it is that on u8, the narrowest.
int kernel_size_of(const Step& step);

enum class RangeEnd : std::uint8_t { kLow, kHigh };

// With each number that depends on an earlier step's value at one end of what it may be.
Step with_runtime_arguments_at(RangeEnd end, Step step);

// Back ends call this before they allocate anything for each object. It may throw.
void announce_objects(const Step& step, std::size_t count);

// Of the main input.
double pixels_of(const Step& step);
double samples_of(const Step& step);
double bytes_of(const Step& step);

// A ring that holds that many rows of an image.
ThreadBytes ring_of(const Shape& shape, int rows);

// Of a mask as u8, or else of the image as it is.
double unpacked_bytes(const Shape& shape);

// One pass of the mean over a square.
Cost box_mean_cost(const Shape& image, int radius);
// Counting an image's levels, for percentiles or a threshold.
Cost histogram_cost(const Shape& image);

}  // namespace cytomill

#pragma once

// What back ends need of the morphology steps' arguments.

#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/steps/arguments.h"

namespace cytomill {

inline constexpr int kMaxMorphologyRadius = 100;

enum class Extreme : std::uint8_t { kLowest, kHighest };

// A structuring element, and the passes that a step makes with it. Every shape is symmetric about
// both axes and convex, so ignoring the pixels outside the image gives the same result as
// replicating its border.
struct Morphology {
  // A square's iterations are one pass with a larger square, so this can pass the limit above.
  int radius;
  bool is_square;
  // For each distance from the middle row, how far that row extends each way.
  std::vector<int> half_widths;
  std::vector<Extreme> passes;
  bool is_tophat;  // The result is the input less what the passes leave.
};

// The passes of erode, dilate, open, close or tophat.
Morphology morphology(const std::string& step, const Arguments& arguments);

Morphology disk_dilation(int radius);

}  // namespace cytomill

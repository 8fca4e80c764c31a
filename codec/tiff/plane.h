#pragma once

// What the reader of a TIFF file's contents tells the reader of its pixels.

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <vector>

namespace cytomill {

// The programs whose TIFF files follow conventions of their own.
enum class TiffMaker : std::uint8_t {
  kOther,
  kImageJ,
  kOme,
  kZeissLsm,
  kMetaMorph,
  kAkoya,
  kAperio,
  kHamamatsu,
};

// ImageJ's function from stored numbers to measured values.
struct Calibration {
  [[nodiscard]] double of(double stored) const {
    double value = 0;
    for (const double coefficient : std::views::reverse(coefficients)) {
      value = value * stored + coefficient;
    }
    return clips_at_zero ? std::max(value, 0.0) : value;
  }

  // A polynomial's coefficients, from the constant up. Empty if the stored numbers are the values.
  std::vector<double> coefficients;
  bool clips_at_zero = false;
};

// Where the pixels of a page, or of one of its levels, lie in a TIFF file, and how to read them.
struct TiffPlane {
  std::uint64_t directory = 0;  // Its offset in the file.
  int sample = 0;               // The first of a pixel's samples that it uses.
  int depth = 0;                // How many planes come before it, in a stack with one directory.
  TiffMaker maker = TiffMaker::kOther;
  Calibration calibration{};
};

}  // namespace cytomill

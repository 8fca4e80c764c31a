#pragma once

// Resampling between an image's pixels and a network's. A target pixel is the mean over a box
// around its centre, as wide as the larger of the two kinds of pixel. So shrinking averages by
// area, and enlarging is linear. Weights are whole numbers that depend only on the position in the
// whole image, which makes every tile agree with one piece.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/image/image.h"
#include "core/image/rect.h"
#include "network/activations.h"

namespace cytomill::network {

// A pixel of the image is this many units wide, and one of the network's a whole number of them.
inline constexpr int kImagePixel = 256;
// Each axis's weights add up to 2^kWeightBits.
inline constexpr int kWeightBits = 11;

// The weights for one axis.
struct AxisFilter {
  // For each target pixel: its first source pixel, and then `taps` weights.
  const std::int32_t* entries;
  int start;  // The target pixel that the first entry is for.
  int taps;

  [[nodiscard]] CYTOMILL_HOST_DEVICE const std::int32_t* operator[](int target) const {
    return entries + static_cast<std::ptrdiff_t>(target - start) * (taps + 1);
  }
};

struct Filter {
  AxisFilter across;
  AxisFilter down;
};

// Holds a Filter's weights, for the target pixels in one rectangle.
class FilterTable {
 public:
  // The widths of the two kinds of pixel are in units.
  FilterTable(int source_pixel, int target_pixel, const Rect& targets);
  static double most_bytes(int source_pixel, int target_pixel, const Rect& targets);

  [[nodiscard]] const std::vector<std::int32_t>& entries() const { return entries_; }
  // `entries` is this table's, or a copy of them on a device.
  [[nodiscard]] Filter filter(const std::int32_t* entries) const;
  [[nodiscard]] Filter filter() const { return filter(entries_.data()); }
  // The source pixels that these targets read.
  [[nodiscard]] Rect sources_of(const Rect& targets) const;

 private:
  Rect targets_;
  int taps_;
  std::vector<std::int32_t> entries_;
};

// Up to three channels of bytes, in an image or in a tensor's first block. Positions count from the
// whole image's corner.
struct Samples {
  std::uint8_t* first;
  std::ptrdiff_t stride;  // From one row to the next.
  int pitch;              // From one pixel to the next.
  int channels;
  int left;
  int top;
  int width;
  int height;

  static Samples of(const void* pixels, const Shape& shape, Point corner);
  static Samples of(const Planes& planes, int channels);

  // A position that is outside gives the nearest pixel.
  [[nodiscard]] CYTOMILL_HOST_DEVICE std::uint8_t* at(int x, int y) const {
    return first + replicate(y - top, height) * stride +
           static_cast<std::ptrdiff_t>(replicate(x - left, width)) * pitch;
  }

  // Rounds a pixel's weighted sums half up, and stores them.
  CYTOMILL_HOST_DEVICE void store(std::uint8_t* pixel, const std::uint32_t (&sums)[3]) const {
    Cell cell{};
    for (int i = 0; i < 3; ++i) {
      cell.channels[i] = (sums[i] + (1U << (2 * kWeightBits - 1))) >> (2 * kWeightBits);
      if (pitch != kBlock && i < channels) pixel[i] = cell.channels[i];
    }
    if (pitch == kBlock) *reinterpret_cast<Cell*>(pixel) = cell;
  }
};

// Makes one pixel of `to`. Channels that `from` lacks become 0.
CYTOMILL_HOST_DEVICE inline void resample_pixel(const Samples& from, const Filter& filter, int x,
                                                int y, const Samples& to) {
  const std::int32_t* across = filter.across[x];
  const std::int32_t* down = filter.down[y];
  std::uint32_t sums[3] = {};
  for (int row = 0; row < filter.down.taps; ++row) {
    for (int column = 0; column < filter.across.taps; ++column) {
      const std::uint8_t* pixel = from.at(across[0] + column, down[0] + row);
      const auto weight = static_cast<std::uint32_t>(across[1 + column] * down[1 + row]);
      for (int i = 0; i < 3; ++i) sums[i] += i < from.channels ? weight * pixel[i] : 0;
    }
  }
  to.store(to.at(x, y), sums);
}

}  // namespace cytomill::network

#pragma once

// Turns planes into pictures: chroma upsampling and colour conversion in libjpeg-turbo's integer
// arithmetic, the EXIF orientation, and the joining of tiles. Each tile's planes are taken on their
// own, so chroma is not mixed across tiles.

#include <cstdint>

#include "codec/jpeg/parallel/batch.h"
#include "codec/jpeg/parallel/blocks.h"
#include "core/image/orientation.h"
#include "core/math/pixel.h"

namespace cytomill::jpeg {

// libjpeg-turbo upsamples narrower images in another way.
inline constexpr int kLeastWidth = 5;

// Gives a plane's values at kCount pixels of a row. Several pixels must start at an even one. The
// filter takes 3/4 of the nearer sample and 1/4 of the farther, on each halved axis. Its rounding
// alternates from pixel to pixel, so that it has no bias.
template <int kCount>
CYTOMILL_HOST_DEVICE void upsample(Rows<std::uint8_t> plane, Subsampling by, Point at,
                                   int* values) {
  const int y = at.y >> (by.y - 1);
  const std::uint8_t* near_row = plane[y];
  const std::uint8_t* far_row =
      by.y == 1 ? near_row : plane[replicate(y + 2 * (at.y & 1) - 1, plane.height)];
  const auto column = [&](int x) {
    x = replicate(x, plane.width);
    return 3 * near_row[x] + far_row[x];
  };
  if (by.x == 1) {
    CYTOMILL_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = (column(at.x + i) + 1 + (at.y & 1)) >> 2;
    return;
  }
  CYTOMILL_UNROLL
  for (int i = 0; i < kCount; ++i) {
    const int odd = (kCount == 1 ? at.x : i) & 1;
    const int x = (at.x >> 1) + i / 2;
    const int bias = by.y == 1 ? 4 + 4 * odd : 8 - odd;
    values[i] = (3 * column(x) + column(x + 2 * odd - 1) + bias) >> 4;
  }
}

// Adds a colour difference that has 16 fraction bits.
CYTOMILL_HOST_DEVICE inline std::uint8_t shifted(int luma, int difference) {
  return static_cast<std::uint8_t>(replicate(luma + ((difference + (1 << 15)) >> 16), 256));
}

// The pixels that one thread draws.
template <int kChannels>
class PixelRun {
 public:
  CYTOMILL_HOST_DEVICE PixelRun(const Batch& batch, const Picture& picture)
      : batch_(batch), picture_(picture) {}

  CYTOMILL_HOST_DEVICE void draw(Point first) {
    const Rows<std::uint8_t>& image = picture_.image;
    const Place start = place_of(first);
    if (picture_.orientation == 1 && start.inside.x % 2 == 0 &&
        start.inside.x + kPixelsAThread <= picture_.cell_width) {
      fill<kPixelsAThread>(start, 0);
    } else {
      CYTOMILL_UNROLL
      for (int i = 0; i < kPixelsAThread; ++i)
        fill<1>(place_of({replicate(first.x + i, image.width), first.y}), i);
    }
    CYTOMILL_UNROLL
    for (int i = 0; i < kChannels; ++i) {
      const int at = first.x * kChannels + 8 * i;
      if (at < image.width * kChannels)
        *reinterpret_cast<EightSamples*>(image[first.y] + at) = parts_[i];
    }
  }

 private:
  struct Place {
    std::uint32_t scan;
    Point inside;
  };

  [[nodiscard]] CYTOMILL_HOST_DEVICE Place place_of(Point shown) const {
    const int width = picture_.cell_width;
    const int height = picture_.cell_height;
    const Point at = stored_position({shown.x + picture_.corner.x, shown.y + picture_.corner.y},
                                     picture_.orientation, width, height);
    const std::uint32_t* cells = batch_.cells + picture_.first_cell;
    if (at.x < width && at.y < height) return {cells[0], at};
    return {cells[at.y / height * picture_.columns + at.x / width], {at.x % width, at.y % height}};
  }

  CYTOMILL_HOST_DEVICE void put(int pixel, int channel, int value) {
    const int at = pixel * kChannels + channel;
    parts_[at / 8].samples[at % 8] = static_cast<std::uint8_t>(value);
  }

  // Fills kCount of its pixels, from `first` on. A blank cell is white, or black if it is grey.
  template <int kCount>
  CYTOMILL_HOST_DEVICE void fill(const Place& place, int first) {
    if (place.scan == Picture::kBlank) {
      CYTOMILL_UNROLL
      for (int i = 0; i < kCount * kChannels; ++i) put(first, i, kChannels == 3 ? 255 : 0);
      return;
    }
    const Scan& scan = batch_.scans[place.scan];
    const std::uint8_t* luma = &batch_.plane(scan, 0)[place.inside];
    if constexpr (kChannels == 1) {
      CYTOMILL_UNROLL
      for (int i = 0; i < kCount; ++i) put(first + i, 0, luma[i]);
    } else {
      int second[kCount];
      int third[kCount];
      upsample<kCount>(batch_.plane(scan, 1), scan.subsampling, place.inside, second);
      upsample<kCount>(batch_.plane(scan, 2), scan.subsampling, place.inside, third);
      CYTOMILL_UNROLL
      for (int i = 0; i < kCount; ++i) put_colour(first + i, luma[i], second[i], third[i]);
    }
  }

  CYTOMILL_HOST_DEVICE void put_colour(int pixel, int first, int second, int third) {
    const bool is_rgb = picture_.is_rgb;
    const int blue = second - 128;
    const int red = third - 128;
    // The factors are 1.40200, 0.34414, 0.71414 and 1.77200.
    put(pixel, 0, is_rgb ? first : shifted(first, 91881 * red));
    put(pixel, 1, is_rgb ? second : shifted(first, -22554 * blue - 46802 * red));
    put(pixel, 2, is_rgb ? third : shifted(first, 116130 * blue));
  }

  const Batch& batch_;
  const Picture& picture_;
  EightSamples parts_[kChannels] = {};
};

// How many threads draw each row of an image.
CYTOMILL_HOST_DEVICE inline std::uint32_t threads_across(int width) {
  return (width + kPixelsAThread - 1) / kPixelsAThread;
}

// Does the work of one of a picture's threads, which are numbered in raster order. Spare ones do
// nothing.
CYTOMILL_HOST_DEVICE inline void draw_pixels(const Batch& batch, const Picture& picture,
                                             std::uint32_t thread) {
  const std::uint32_t across = threads_across(picture.image.width);
  const Point first = {static_cast<int>(thread % across) * kPixelsAThread,
                       static_cast<int>(thread / across)};
  if (first.y >= picture.image.height) return;
  if (picture.channels == 1) {
    PixelRun<1>(batch, picture).draw(first);
  } else {
    PixelRun<3>(batch, picture).draw(first);
  }
}

}  // namespace cytomill::jpeg

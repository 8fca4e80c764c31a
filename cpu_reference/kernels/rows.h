#pragma once

// An image's rows, as the reference's filters read them.

#include <span>
#include <vector>

#include "core/base/cancellation.h"
#include "core/image/image.h"
#include "core/math/pixel.h"

namespace cytomill::reference {

template <class Sample>
std::span<const Sample> samples_of(const Image& image, int y) {
  return {image.row<Sample>(y), static_cast<std::size_t>(image.width()) * image.channels()};
}

// Row y, which may lie outside the image, with `halo` more pixels at each end.
template <class Sample>
std::vector<Sample> padded_row(const Image& image, int y, int halo, Border border) {
  cancellation_point(image.width());
  const std::span<const Sample> row = samples_of<Sample>(image, fold(y, image.height(), border));
  std::vector<Sample> padded;
  padded.reserve(row.size() + 2 * halo * image.channels());
  const auto add_halo = [&](int first) {
    for (int x = first; x < first + halo; ++x) {
      for (int channel = 0; channel < image.channels(); ++channel) {
        padded.push_back(row[fold(x, image.width(), border) * image.channels() + channel]);
      }
    }
  };
  add_halo(-halo);
  padded.insert(padded.end(), row.begin(), row.end());
  add_halo(image.width());
  return padded;
}

}  // namespace cytomill::reference

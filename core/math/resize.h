#pragma once

// Resizing, one axis at a time. Weights are whole numbers and sums are doubles, so integer samples
// stay exact until the one division at the end.

#include <cstdint>

#include "core/image/shape.h"
#include "core/math/host_device.h"
#include "core/math/pixel.h"

namespace cytomill {

struct Resampling {
  std::int64_t from;
  std::int64_t to;

  [[nodiscard]] double total_weight() const {
    return static_cast<double>(to <= from ? from : 2 * to);
  }

  // `sample(i)` reads the input along the axis. Shrinking weighs each sample by the length that it
  // shares with the result's pixel. Enlarging interpolates between the two nearest centres.
  template <class Read>
  [[nodiscard]] CYTOMILL_HOST_DEVICE double weighted_sum(int index, const Read& sample) const {
    const auto term = [&](std::int64_t i, std::int64_t weight) {
      return static_cast<double>(weight) * sample(static_cast<int>(lesser(i, from - 1)));
    };
    if (to > from) {
      const auto position = greater<std::int64_t>((2 * index + 1) * from - to, 0);
      const std::int64_t past = position % (2 * to);
      return term(position / (2 * to), 2 * to - past) + term(position / (2 * to) + 1, past);
    }
    const std::int64_t start = index * from;
    double sum = 0;
    for (std::int64_t i = start / to; i * to < start + from; ++i) {
      sum += term(i, lesser((i + 1) * to, start + from) - greater(i * to, start));
    }
    return sum;
  }
};

struct Resize {
  Resampling across;
  Resampling down;
  bool across_first;  // Whichever order leaves fewer pixels between the passes.
  int between_width;
  int between_height;
  double total_weight;
  double nudge;  // OpenCV rounds ties up when it halves an image, and to even otherwise.

  Resize(const Shape& from, const Shape& to)
      : across{from.width, to.width},
        down{from.height, to.height},
        across_first(across.to * down.from <= across.from * down.to),
        between_width(across_first ? to.width : from.width),
        between_height(across_first ? from.height : to.height),
        total_weight(across.total_weight() * down.total_weight()),
        nudge(from.type != Type::kF32 && across.from == 2 * across.to && down.from == 2 * down.to
                  ? 0.125
                  : 0) {}

  // One sample of a pass. `at(x, y)` reads the same channel of the pass's input.
  template <class Read>
  [[nodiscard]] CYTOMILL_HOST_DEVICE double pass(bool is_first, int x, int y,
                                                 const Read& at) const {
    if (is_first == across_first) return across.weighted_sum(x, [&](int i) { return at(i, y); });
    return down.weighted_sum(y, [&](int i) { return at(x, i); });
  }

  template <class Sample>
  [[nodiscard]] CYTOMILL_HOST_DEVICE Sample result(double sum) const {
    return to_sample<Sample>(sum / total_weight + nudge);
  }
};

}  // namespace cytomill

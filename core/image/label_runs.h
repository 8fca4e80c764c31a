#pragma once

#include <cstdint>

#include "core/image/image.h"

namespace cytomill {

// A label image as its rows' runs, which a GPU sends in a small part of the time that the pixels
// would take. Each row of the buffer has room for the row's pixels, so no image can overflow it.
struct LabelRuns {
  // A row of the buffer starts with this. Its runs follow, or if `count` is 0, its pixels.
  struct alignas(8) Head {
    std::uint32_t count;
  };
  // It lasts until the next one starts, or to the end of the row.
  struct alignas(8) Run {
    std::uint32_t start;
    Label label;
  };

  static Shape buffer_shape(const Shape& labels) {
    return {Type::kLabels, labels.width + static_cast<int>(sizeof(Head) / sizeof(Label)),
            labels.height};
  }

  // Calls visit(label, length) along a row, for the background too. Neighbours may be equal.
  template <class Visit>
  void for_each_in_row(int y, const Visit& visit) const {
    const Head* head = buffer.row<Head>(y);
    if (head->count == 0) {
      for (int x = 0; x < shape.width; ++x) visit(reinterpret_cast<const Label*>(head + 1)[x], 1U);
      return;
    }
    const auto* runs = reinterpret_cast<const Run*>(head + 1);
    for (std::uint32_t i = 0; i < head->count; ++i) {
      const std::uint32_t end = i + 1 < head->count ? runs[i + 1].start : shape.width;
      visit(runs[i].label, end - runs[i].start);
    }
  }

  Shape shape;
  Image buffer;
};

}  // namespace cytomill

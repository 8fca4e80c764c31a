#pragma once

// Rectangles of pixels, and copying them between images.

#include <algorithm>
#include <cstdint>

#include "core/image/image.h"

namespace cytomill {

// The pixels from (left, top) up to, but not including, (right, bottom).
struct Rect {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  static Rect of(const Shape& shape, Point corner = {}) {
    return {corner.x, corner.y, corner.x + shape.width, corner.y + shape.height};
  }

  [[nodiscard]] int width() const { return right - left; }
  [[nodiscard]] int height() const { return bottom - top; }
  [[nodiscard]] std::int64_t pixels() const { return std::int64_t{width()} * height(); }
  [[nodiscard]] bool is_empty() const { return right <= left || bottom <= top; }
  [[nodiscard]] Point corner() const { return {left, top}; }
  // The shape of an image of this size, with the type and channels of `kind`.
  [[nodiscard]] Shape shape(const Shape& kind) const {
    return {kind.type, width(), height(), kind.channels};
  }

  [[nodiscard]] Rect grown(int margin) const {
    return {left - margin, top - margin, right + margin, bottom + margin};
  }
  [[nodiscard]] Rect moved(int x, int y) const {
    return {left + x, top + y, right + x, bottom + y};
  }
  // This rectangle, measured from the top left of `window`.
  [[nodiscard]] Rect seen_from(const Rect& window) const {
    return moved(-window.left, -window.top);
  }
  [[nodiscard]] Rect within(const Rect& other) const {
    return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
            std::min(bottom, other.bottom)};
  }
  // The smallest rectangle that holds both.
  [[nodiscard]] Rect with(const Rect& other) const {
    if (is_empty() || other.is_empty()) return is_empty() ? other : *this;
    return {std::min(left, other.left), std::min(top, other.top), std::max(right, other.right),
            std::max(bottom, other.bottom)};
  }

  bool operator==(const Rect&) const = default;
};

// Calls visit(part) for the part of `area` in each square of a grid that starts at (0, 0).
template <class Visit>
void for_each_square(const Rect& area, int side, const Visit& visit) {
  for (int top = area.top / side * side; top < area.bottom; top += side) {
    for (int left = area.left / side * side; left < area.right; left += side) {
      visit(area.within({left, top, left + side, top + side}));
    }
  }
}

// Copies the pixels that two images share, when each lies with its top left at the given point.
// A mask's pixels are only ever set, never cleared.
void paste(const Image& from, Point from_corner, Image& to, Point to_corner);

// Copies out `part`, which must lie inside the image.
Image cropped(const Image& image, const Rect& part,
              std::pmr::memory_resource* memory = std::pmr::new_delete_resource());

// Sets the pixels of a mask's row from `start` up to `end`.
void set_stretch(Image& mask, int y, int start, int end);
bool is_any_set(const Image& mask, int y, int start, int end);

// Halves each side, rounding up. A pixel is the mean of the four or fewer that it stands for, with
// ties rounding up; for labels, it is the highest of them. Masks are not accepted.
Image halved(const Image& image);

}  // namespace cytomill

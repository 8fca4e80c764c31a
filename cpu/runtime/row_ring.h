#pragma once

// Ring buffers of rows, from which a filter reads its window.

#include <algorithm>
#include <cstddef>
#include <memory>

#include "core/math/pixel.h"
#include "cpu/runtime/lazy_image.h"

namespace cytomill::cpu {

// The bytes of one pixel, in an image that is not a mask.
inline std::ptrdiff_t pixel_bytes(const Shape& shape) {
  return shape.channels * bits_per_sample(shape.type) / 8;
}

// Room for the last `count` rows of an image, each with `halo` more pixels at both ends.
class RowRing {
 public:
  RowRing(Workspace& workspace, const Shape& shape, int count, int halo = 0);

  // The first pixel of row y.
  std::byte* operator[](int y) const { return bytes_.data() + lead_ + y % count_ * pitch_; }

  // Fills that much of a row's halos. A mask's border is always replicated, and into the spare
  // bits of its last word too.
  void pad(std::byte* row, int halo, Border border) const;

 private:
  Shape shape_;
  int count_;
  std::size_t lead_;
  std::size_t pitch_;
  Buffer<std::byte> bytes_;
};

// Says which rows a window that moves down an image has yet to take in.
class WindowProgress {
 public:
  WindowProgress(int height, int radius) : height_(height), radius_(radius) {}

  [[nodiscard]] int rows_held() const { return std::min(2 * radius_ + 1, height_); }
  [[nodiscard]] int top(int y) const { return std::max(y - radius_, 0); }
  [[nodiscard]] int bottom(int y) const { return std::min(y + radius_, height_ - 1); }

  template <class Take>
  void centre_on(int y, const Take& take) {
    for (next_ = std::max(next_, top(y)); next_ <= bottom(y); ++next_) take(next_);
  }

 private:
  int height_;
  int radius_;
  int next_ = 0;
};

// The rows of an image that lie within `radius` of one, with `halo` pixels of border.
class RowWindow {
 public:
  RowWindow(const LazyImage& input, int radius, int halo, Border border);

  void centre_on(int y);
  // The first pixel of row y, which may lie outside the image.
  const std::byte* operator[](int y) const {
    y = fold(y, shape_.height, border_);
    return in_place_ ? in_place_->row<std::byte>(y) : ring_[y];
  }

 private:
  std::shared_ptr<const Image> in_place_;  // Rows that lie in memory and need no halo.
  std::unique_ptr<RowStream> input_;
  Shape shape_;
  int halo_;
  Border border_;
  WindowProgress progress_;
  RowRing ring_;
};

}  // namespace cytomill::cpu

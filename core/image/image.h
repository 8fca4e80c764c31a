#pragma once

// Images in host memory.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>

#include "core/base/cancellation.h"
#include "core/image/rows.h"
#include "core/image/shape.h"

namespace cytomill {

// An image, mask or label image in host memory, which it owns.
class Image {
 public:
  // The pixels start undefined. `memory` must outlive the image.
  explicit Image(const Shape& shape,
                 std::pmr::memory_resource* memory = std::pmr::new_delete_resource());

  static Image zeros(const Shape& shape,
                     std::pmr::memory_resource* memory = std::pmr::new_delete_resource());
  [[nodiscard]] Image clone() const;

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int width() const { return shape_.width; }
  [[nodiscard]] int height() const { return shape_.height; }
  [[nodiscard]] int channels() const { return shape_.channels; }
  [[nodiscard]] Type type() const { return shape_.type; }

  std::byte* data() { return bytes_.get(); }
  [[nodiscard]] const std::byte* data() const { return bytes_.get(); }

  template <class Sample>
  Sample* row(int y) {
    return reinterpret_cast<Sample*>(data() + y * stride_);
  }
  template <class Sample>
  [[nodiscard]] const Sample* row(int y) const {
    return reinterpret_cast<const Sample*>(data() + y * stride_);
  }

  template <class Sample>
  Rows<Sample> rows() {
    return {row<Sample>(0), stride_ / sizeof(Sample), width(), height()};
  }
  template <class Sample>
  [[nodiscard]] Rows<const Sample> rows() const {
    return {row<Sample>(0), stride_ / sizeof(Sample), width(), height()};
  }
  // Views a mask or a label image as labels.
  [[nodiscard]] LabelView labels() const { return {rows<Label>(), type() == Type::kMask}; }

  // These two read and set one pixel of a mask.
  [[nodiscard]] bool is_set(int x, int y) const {
    return ((row<std::uint32_t>(y)[x / 32] >> (x % 32)) & 1U) != 0;
  }
  void set(int x, int y) { row<std::uint32_t>(y)[x / 32] |= 1U << (x % 32); }

 private:
  struct Release {
    std::pmr::memory_resource* memory;
    std::size_t size;
    void operator()(std::byte* bytes) const;
  };

  Shape shape_;
  std::size_t stride_;
  std::unique_ptr<std::byte, Release> bytes_;
};

// Calls visit(point) for each pixel, in raster order.
template <class Visit>
void for_each_point(const Shape& shape, const Visit& visit) {
  for (int y = 0; y < shape.height; ++y) {
    cancellation_point(shape.width);
    for (int x = 0; x < shape.width; ++x) visit(Point{x, y});
  }
}

}  // namespace cytomill

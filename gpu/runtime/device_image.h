#pragma once

// Images and tables in a GPU's memory.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "core/image/rows.h"
#include "core/image/shape.h"
#include "core/math/host_device.h"
#include "gpu/runtime/stream_memory.h"
#include "pipeline/execute/backend.h"

namespace cytomill::gpu {

// A mask's rows. Each is a whole number of words, and every bit past the width is 0.
using MaskRows = Rows<std::uint32_t>;

// Borrowed rows whose type a kernel learns only when it runs: an image, or a tile of one.
struct Raster {
  std::byte* first = nullptr;  // Where the pixel (left, top) is.
  int stride = 0;              // In bytes.
  int width = 0;               // Of the whole image.
  int height = 0;
  int left = 0;
  int top = 0;
  Type type = Type::kU8;
  std::uint8_t channels = 1;

  template <class T>
  [[nodiscard]] CYTOMILL_HOST_DEVICE T* row(int y) const {
    return reinterpret_cast<T*>(first + static_cast<std::ptrdiff_t>(y - top) * stride);
  }
};

struct DeviceImage final : BackendValue {
  DeviceImage(const Shape& layout, DeviceBuffer memory)
      : shape(layout), buffer(std::move(memory)) {}

  template <class T>
  [[nodiscard]] Rows<T> rows() const {
    return {buffer.as<T>(), shape.stride() / sizeof(T), shape.width, shape.height};
  }

  [[nodiscard]] Raster raster() const {
    return {.first = buffer.as<std::byte>(),
            .stride = static_cast<int>(shape.stride()),
            .width = shape.width,
            .height = shape.height,
            .type = shape.type,
            .channels = static_cast<std::uint8_t>(shape.channels)};
  }

  // For masks and label images.
  [[nodiscard]] LabelView labels() const {
    return {rows<const Label>(), shape.type == Type::kMask};
  }

  Shape shape;
  DeviceBuffer buffer;
  // The remaining members are for labels that a step made. This one gives their count, and may wait
  // for the stream.
  std::function<Label()> object_count;
  // Set where the labels may have gaps, so that the highest can exceed that count. It may wait too.
  std::function<Label()> highest_label;
  // A bound on the highest label, which is known without waiting. It serves where spare room does
  // no harm.
  std::optional<Label> most_objects;
  // If filter made them, each object's ShapeSums, up to most_objects. Dropping its neighbours
  // changes none of those.
  std::optional<DeviceBuffer> shape_sums;
  // Whether those sums include the depths, and the outlines. A later step may add either.
  bool has_depths = false;
  mutable bool has_outlines = false;
};

// A table or a partial result that is on its way to the host. Reading it may wait.
struct PendingData final : BackendValue {
  explicit PendingData(std::function<Data()> reader) : read(std::move(reader)) {}

  std::function<Data()> read;
};

// Throws if the value is a table, which no lane is given as an operand.
inline const DeviceImage& as_image(const BackendValue& value) {
  return dynamic_cast<const DeviceImage&>(value);
}

using DeviceImagePtr = std::unique_ptr<DeviceImage>;

}  // namespace cytomill::gpu

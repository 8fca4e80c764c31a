#pragma once

#include <cstdint>
#include <string_view>

#include "core/image/image.h"

namespace cytomill {

// A mask's rows, compressed as its PNG file holds them.
struct DeflatedMask {
  // The buffer is allocated before the stream's size is known, so it starts with that size, in this
  // type.
  using Size = std::uint64_t;

  Shape shape;
  Image buffer;

  [[nodiscard]] std::string_view stream() const {
    return {buffer.row<char>(0) + sizeof(Size), *buffer.row<Size>(0)};
  }
};

}  // namespace cytomill

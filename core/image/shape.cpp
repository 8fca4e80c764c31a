#include "core/image/shape.h"

#include <fmt/core.h>

#include "core/base/refuse.h"

namespace cytomill {

std::size_t Shape::row_bytes() const {
  return divide_up<std::size_t>(static_cast<std::size_t>(width) * channels * bits_per_sample(type),
                                8);
}

int bits_per_sample(Type type) {
  switch (type) {
    case Type::kMask: return 1;
    case Type::kU8: return 8;
    case Type::kU16: return 16;
    case Type::kF32:
    case Type::kLabels: return 32;
    case Type::kTable: break;
  }
  return 0;
}

std::string_view type_name(Type type) {
  switch (type) {
    case Type::kU8: return "u8";
    case Type::kU16: return "u16";
    case Type::kF32: return "f32";
    case Type::kMask: return "mask";
    case Type::kLabels: return "labels";
    case Type::kTable: break;
  }
  return "table";
}

std::string to_string(const Shape& shape) {
  if (shape.type == Type::kTable) return "table";
  return fmt::format("{}x{} {}{}", shape.width, shape.height, type_name(shape.type),
                     shape.channels == 3 ? " RGB" : "");
}

void check_size(const Shape& shape, std::int64_t max_pixels, std::string_view subject) {
  if (shape.pixels() > max_pixels) {
    refuse(Limit::kPixels, "{} is {}x{}, which is {} pixels; the limit is {} (--max-pixels)",
           subject, shape.width, shape.height, shape.pixels(), max_pixels);
  }
  if (shape.width > kMaxSide || shape.height > kMaxSide) {
    refuse("{} is {}x{}; the limit is {} pixels a side", subject, shape.width, shape.height,
           kMaxSide);
  }
}

}  // namespace cytomill

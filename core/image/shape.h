#pragma once

// The types of results, and how their pixels lie in memory.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/error.h"

namespace cytomill {

// What a result holds.
enum class Type : std::uint8_t {
  kU8,
  kU16,
  kF32,     // Always finite, and never -0.
  kMask,    // Pixel x is bit x % 32 of the row's 32-bit word x / 32. Bits past the width are 0.
  kLabels,  // uint32: 0 for the background, and any other number for an object.
  kTable,
};

// The longest side of any image, so that coordinates and row offsets fit an int.
inline constexpr int kMaxSide = 1'000'000;

template <class Integer>
constexpr Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Integer>
constexpr Integer round_up(Integer value, Integer multiple) {
  return divide_up(value, multiple) * multiple;
}

// The type and layout of a result, which the planner knows before any pixel exists. Host and device
// use the same layout: channels interleaved, rows top to bottom and `stride()` bytes apart.
struct Shape {
  Type type = Type::kU8;
  int width = 0;
  int height = 0;
  int channels = 1;

  [[nodiscard]] std::int64_t pixels() const { return std::int64_t{width} * height; }
  [[nodiscard]] std::int64_t samples() const { return pixels() * channels; }
  // The bytes of a row that hold pixels.
  [[nodiscard]] std::size_t row_bytes() const;
  // Rows start on 16-byte boundaries, for vector loads.
  [[nodiscard]] std::size_t stride() const { return round_up<std::size_t>(row_bytes(), 16); }
  [[nodiscard]] std::size_t bytes() const { return stride() * static_cast<std::size_t>(height); }
  // A shape with the same size and channels, and another type.
  [[nodiscard]] Shape with(Type other) const { return {other, width, height, channels}; }
  // A shape with the same size, and one channel of another type.
  [[nodiscard]] Shape plane(Type other) const { return {other, width, height, 1}; }

  bool operator==(const Shape&) const = default;
};

int bits_per_sample(Type type);
std::string_view type_name(Type type);
// Such as "640x480 u8 RGB".
std::string to_string(const Shape& shape);

// Refuses an image past the limits. `subject` starts the message.
void check_size(const Shape& shape, std::int64_t max_pixels,
                std::string_view subject = "the image");

// The type of an image of these samples. Labels stand for any 32-bit integers.
template <class Sample>
inline constexpr Type kTypeOf = Type::kLabels;
template <>
inline constexpr Type kTypeOf<std::uint8_t> = Type::kU8;
template <>
inline constexpr Type kTypeOf<std::uint16_t> = Type::kU16;
template <>
inline constexpr Type kTypeOf<float> = Type::kF32;

// Calls `action` with a zero of the C++ type that holds one sample of an image.
template <class Action>
decltype(auto) with_sample_type(Type type, const Action& action) {
  switch (type) {
    case Type::kU8: return action(std::uint8_t{});
    case Type::kU16: return action(std::uint16_t{});
    case Type::kF32: return action(float{});
    default: throw Error(ErrorCode::kInternal, "expected u8, u16 or f32 samples");
  }
}

}  // namespace cytomill

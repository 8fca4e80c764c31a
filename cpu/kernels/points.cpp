#include "cpu/simd/points.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <vector>

#include "cpu/kernels/words.h"
#include "cpu/shared.h"
#include "cpu/simd/lab.h"

namespace cytomill::cpu {
namespace {

using Kind = PointOp::Kind;

template <class Sample>
constexpr int kLevels = std::numeric_limits<Sample>::max() + 1;

int samples_in_row(const Shape& shape) {
  return shape.width * shape.channels;
}

// An operation on masks alone is its truth table.
RowPairMap bit_map(const PointOp& op, int width) {
  PointBatch<4>::Pixels cases = {{{0}}, {{0}}, {{kSet}}, {{kSet}}};
  PointBatch<4>::apply(op, op.constants, cases, {{{0}}, {{kSet}}, {{0}}, {{kSet}}});
  std::array<Word, 4> truth{};
  for (int i = 0; i < 4; ++i) truth[i] = cases[i].samples[0] != 0 ? kAllSet : 0;
  return [=](const void* row, const void* with, void* result) {
    const auto [neither, second, first, both] = truth;
    const int count = word_count(width);
    auto* words = static_cast<Word*>(result);
    for (int i = 0; i < count; ++i) {
      const Word a = static_cast<const Word*>(row)[i];
      const Word b = static_cast<const Word*>(with)[i];
      words[i] = (~a & ~b & neither) | (~a & b & second) | (a & ~b & first) | (a & b & both);
    }
    words[count - 1] &= last_word_bits(width);
  };
}

// A costly operation on whole numbers is worked out once for each level.
template <class Sample>
LazyImage map_levels(const LazyImage& input, const PointOp& op) {
  std::vector<float> levels(kLevels<Sample>);
  std::iota(levels.begin(), levels.end(), 0.0F);
  const auto table = std::make_shared<std::vector<float>>(levels.size());
  simd::points().map_samples(op, levels.data(), levels.data(), kLevels<Sample>, table->data());
  const int count = samples_in_row(input.shape);
  const auto look_up = [=](const void* row, void* result) {
    const float* results = table->data();
    for (int i = 0; i < count; ++i) {
      static_cast<float*>(result)[i] = results[static_cast<const Sample*>(row)[i]];
    }
  };
  return convert(map_rows(input, input.shape.with(Type::kF32), look_up), op.type);
}

template <class Sample>
LazyImage stain_by_levels(const LazyImage& input, const PointOp& op) {
  // Each channel's term of the dot product.
  const auto table = std::make_shared<std::vector<Triple>>(kLevels<Sample>);
  for (int level = 0; level < kLevels<Sample>; ++level) {
    (*table)[level] = scaled(op.weights, optical_density(level * op.constants.a));
  }
  const int width = input.shape.width;
  return map_rows(input, input.shape.plane(Type::kF32), [=](const void* row, void* result) {
    simd::points().add_terms(table->data(), kTypeOf<Sample>, row, width,
                             static_cast<float*>(result));
  });
}

template <class Sample>
bool is_worth_a_table(const Shape& shape) {
  return shape.type == kTypeOf<Sample> && shape.samples() >= 4 * kLevels<Sample>;
}

LazyImage map_colors(const LazyImage& input, const PointOp& op) {
  if (op.kind == Kind::kStain) {
    if (is_worth_a_table<std::uint8_t>(input.shape))
      return stain_by_levels<std::uint8_t>(input, op);
    if (is_worth_a_table<std::uint16_t>(input.shape)) {
      return stain_by_levels<std::uint16_t>(input, op);
    }
  }
  const Shape shape{Type::kF32, input.shape.width, input.shape.height, op.channels};
  if (op.kind == Kind::kColor && op.source == ColorSpace::kRgb && op.target == ColorSpace::kLab &&
      op.constants.a == 1 && input.shape.type == Type::kU8) {
    return map_rows(as_color(input), shape, [=](const void* row, void* result) {
      simd::bytes_to_lab(static_cast<const std::uint8_t*>(row), shape.width,
                         static_cast<float*>(result));
    });
  }
  return map_rows(convert(as_color(input), Type::kF32), shape, [=](const void* row, void* result) {
    simd::points().map_colors(op, static_cast<const float*>(row), shape.width,
                              static_cast<float*>(result));
  });
}

LazyImage to_one_channel(const LazyImage& input, const PointOp& op) {
  if (input.shape.channels == 1) return convert(input, op.type);
  const int width = input.shape.width;
  return map_rows(input, input.shape.plane(op.type), [=](const void* row, void* result) {
    simd::points().to_one_channel(op, row, width, result);
  });
}

// Whole numbers are above a level just if they are above its whole part.
LazyImage threshold_integers(const LazyImage& input, const PointOp& op) {
  const Shape shape = input.shape;
  const double level = std::floor(op.constants.a);
  LazyImage above = map_rows(input, shape.plane(Type::kMask), [=](const void* row, void* result) {
    simd::points().pack_above(shape.type, row, level, shape.width, static_cast<Word*>(result));
  });
  if (!op.invert) return above;
  return map_pixels(above,
                    {.kind = Kind::kLinear, .type = Type::kMask, .constants = {-1, kSet, 0}});
}

LazyImage invert_integers(const LazyImage& input) {
  return map_rows(
      input, input.shape, [size = input.shape.row_bytes()](const void* row, void* result) {
        const auto* bytes = static_cast<const std::byte*>(row);
        std::transform(bytes, bytes + size, static_cast<std::byte*>(result), std::bit_not());
      });
}

// The operations on whole numbers that need no floats, or none for each sample.
template <class Sample>
std::optional<LazyImage> map_integers(const LazyImage& input, const PointOp& op) {
  constexpr double kTop = kLevels<Sample> - 1;
  const Triple& k = op.constants;
  if (input.shape.type != kTypeOf<Sample>) return std::nullopt;
  if (op.kind == Kind::kThreshold && k.a >= 0 && k.a <= kTop) return threshold_integers(input, op);
  if (op.kind == Kind::kLinear && op.type == kTypeOf<Sample> && k.a == -1 && k.b == kTop) {
    return invert_integers(input);
  }
  if (op.kind == Kind::kLinear && op.type == Type::kF32 && k.a == 1 && k.b == 0)
    return convert(input, Type::kF32);
  if (op.is_costly() && is_worth_a_table<Sample>(input.shape)) return map_levels<Sample>(input, op);
  return std::nullopt;
}

RowPairMap sample_map(const PointOp& op, int count) {
  return [=](const void* row, const void* other, void* result) {
    simd::points().map_samples(op, static_cast<const float*>(row), static_cast<const float*>(other),
                               count, static_cast<float*>(result));
  };
}

// For an operation that ignores its second operand.
RowMap with_one_operand(const RowPairMap& map) {
  return [map](const void* row, void* result) { map(row, row, result); };
}

}  // namespace

LazyImage convert(const LazyImage& from, Type to) {
  const Type type = from.shape.type;
  if (type == to) return from;
  const int count = samples_in_row(from.shape);
  return map_rows(from, from.shape.with(to), [=](const void* row, void* result) {
    if (to == Type::kMask) {
      simd::points().pack(type, row, count, static_cast<Word*>(result));
    } else if (type == Type::kMask) {
      simd::points().unpack(static_cast<const Word*>(row), count, to, result);
    } else if (to == Type::kF32) {
      simd::points().widen(type, row, count, static_cast<float*>(result));
    } else {
      simd::points().narrow(static_cast<const float*>(row), count, to, result);
    }
  });
}

LazyImage as_color(const LazyImage& input) {
  if (input.shape.channels == 3) return input;
  const Shape shape{input.shape.type, input.shape.width, input.shape.height, 3};
  return with_sample_type(shape.type, [&]<class Sample>(Sample) {
    return map_rows(input, shape, [width = shape.width](const void* row, void* result) {
      const std::span samples(static_cast<const Sample*>(row), width);
      auto* pixel = static_cast<Sample*>(result);
      for (const Sample sample : samples) pixel = std::fill_n(pixel, 3, sample);
    });
  });
}

LazyImage through_samples(const LazyImage& input,
                          const std::function<LazyImage(const LazyImage&)>& filter) {
  if (input.shape.type != Type::kMask) return filter(input);
  return convert(filter(convert(input, Type::kU8)), Type::kMask);
}

LazyImage map_pixels(const LazyImage& input, const PointOp& op) {
  if (op.kind == Kind::kGray || op.kind == Kind::kBrightest || op.kind == Kind::kChannel)
    return to_one_channel(input, op);
  if (op.kind == Kind::kColor || op.kind == Kind::kStain) return map_colors(input, op);
  if (input.shape.type == Type::kMask && op.type == Type::kMask) {
    return map_rows(input, input.shape, with_one_operand(bit_map(op, input.shape.width)));
  }
  if (auto result = map_integers<std::uint8_t>(input, op)) return *std::move(result);
  if (auto result = map_integers<std::uint16_t>(input, op)) return *std::move(result);
  const LazyImage floats = convert(input, Type::kF32);
  const RowPairMap map = sample_map(op, samples_in_row(input.shape));
  return convert(map_rows(floats, floats.shape, with_one_operand(map)), op.type);
}

LazyImage map_pixels(const LazyImage& input, const PointOp& op, const LazyImage& other) {
  if (input.shape.type == Type::kMask && other.shape.type == Type::kMask) {
    return map_rows(input, other, input.shape, bit_map(op, input.shape.width));
  }
  const LazyImage floats = convert(input, Type::kF32);
  LazyImage others = convert(other, Type::kF32);
  if (input.shape.channels == 3) others = as_color(others);
  return convert(
      map_rows(floats, others, floats.shape, sample_map(op, samples_in_row(input.shape))), op.type);
}

}  // namespace cytomill::cpu

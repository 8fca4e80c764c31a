#include "codec/foreign_samples.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/base/refuse.h"
#include "core/math/pixel.h"

namespace cytomill {
namespace {

float stand_in_for(double number, const ReadOptions& options, Point position) {
  if (!options.nan_value) {
    refuse(
        "the pixel at ({}, {}) is {}; give such pixels a value with --nan-value (the input's "
        "nan_value)",
        position.x, position.y, std::isnan(number) ? "NaN" : "infinite");
  }
  return *options.nan_value;
}

}  // namespace

void canonicalize_floats(Image& image, const ReadOptions& options, Point corner) {
  for (int y = 0; y < image.height(); ++y) {
    auto* row = image.row<float>(y);
    for (int i = 0; i < image.width() * image.channels(); ++i) {
      if (!std::isfinite(row[i])) {
        row[i] = stand_in_for(row[i], options, {corner.x + i / image.channels(), corner.y + y});
      }
      row[i] = canonical(row[i]);
    }
  }
}

Label to_label(double number, bool is_f32, const ReadOptions& options, Point position) {
  if (!std::isfinite(number)) number = stand_in_for(number, options, position);
  const Label most =
      is_f32 ? 1U << std::numeric_limits<float>::digits : std::numeric_limits<Label>::max();
  if (number < 0 || number > most || number != std::floor(number)) {
    refuse(
        "it is read as labels, which {}are whole numbers from 0 to {}, but the pixel at ({}, {}) "
        "is {}",
        is_f32 ? "in f32 " : "", most, position.x, position.y,
        is_f32 ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number));
  }
  return static_cast<Label>(number);
}

Image to_labels(const Image& numbers, const ReadOptions& options,
                std::pmr::memory_resource* memory) {
  Image labels(numbers.shape().plane(Type::kLabels), memory);
  with_sample_type(numbers.type(), [&]<class Sample>(Sample) {
    for (int y = 0; y < labels.height(); ++y) {
      const auto* from = numbers.row<Sample>(y);
      auto* to = labels.row<Label>(y);
      if constexpr (std::is_integral_v<Sample>) {
        std::copy_n(from, labels.width(), to);
      } else {
        for (int x = 0; x < labels.width(); ++x) to[x] = to_label(from[x], true, options, {x, y});
      }
    }
  });
  return labels;
}

}  // namespace cytomill

#pragma once

// An object's measurements, which every back end shares. They follow from sums that are exact, so
// the order in which pixels are added does not matter.

#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/image/rows.h"
#include "core/math/exact_sum.h"
#include "core/math/host_device.h"
#include "core/math/portable.h"

namespace cytomill {

CYTOMILL_HOST_DEVICE inline bool is_on_rim(const LabelView& objects, Point p, Label own) {
  if (objects[p] != own) return false;
  for (int side = 0; side < 4; ++side) {
    if (objects[beside(p, side)] != own) return true;
  }
  return false;
}

// The sums and extremes of an object's pixel positions, from which its shape's measurements follow.
// All zeros is the empty object.
struct ShapeSums {
  // A product of coordinates takes two totals, for its lower and upper 32 bits. The last three
  // count the rim's pixels by the length of outline that each stands for.
  enum Total : std::uint8_t {
    kArea = 0,
    kX = 1,
    kY = 2,
    kXx = 3,
    kYy = 5,
    kXy = 7,
    kStraight = 9,
    kDiagonal = 10,
    kMixed = 11,
    kTotals = 12,
  };
  // The object's bounding box and depth. The left and top are stored inverted, so that every entry
  // is merged by taking the maximum. The depth is the square of the largest distance from a pixel
  // inside to one outside.
  enum Extreme : std::uint8_t { kLeft, kTop, kRight, kBottom, kDepth, kExtremes };

  std::uint64_t totals[kTotals];
  std::uint64_t extremes[kExtremes];

  CYTOMILL_HOST_DEVICE void add_position(Point p) {
    const auto x = static_cast<std::uint64_t>(p.x);
    const auto y = static_cast<std::uint64_t>(p.y);
    ++totals[kArea];
    totals[kX] += x;
    totals[kY] += y;
    add_product(kXx, x * x);
    add_product(kYy, y * y);
    add_product(kXy, x * y);
    extremes[kLeft] = greater(extremes[kLeft], ~x);
    extremes[kTop] = greater(extremes[kTop], ~y);
    extremes[kRight] = greater(extremes[kRight], x);
    extremes[kBottom] = greater(extremes[kBottom], y);
  }

  CYTOMILL_HOST_DEVICE void add_product(Total total, std::uint64_t product) {
    totals[total] += product & 0xFFFFFFFFU;
    totals[total + 1] += product >> 32;
  }

  // Adds a pixel's share of the perimeter, as scikit-image does: by how many of its neighbours are
  // on the object's rim too.
  CYTOMILL_HOST_DEVICE void add_outline(const LabelView& objects, Point p) {
    const Label own = objects[p];
    if (!is_on_rim(objects, p, own)) return;
    int sides = 0;
    int corners = 0;
    for (int side = 0; side < 8; ++side) {
      if (is_on_rim(objects, beside(p, side), own)) ++(side < 4 ? sides : corners);
    }
    if ((sides == 2 || sides == 3) && corners <= 2) ++totals[kStraight];
    if ((sides == 0 && corners == 2) || (sides == 1 && corners == 3)) ++totals[kDiagonal];
    if (sides == 1 && (corners == 1 || corners == 2)) ++totals[kMixed];
  }

  [[nodiscard]] CYTOMILL_HOST_DEVICE double total(Total which) const {
    return static_cast<double>(totals[which]);
  }

  // The difference is taken in whole numbers, so it is as exact far from the origin as near it.
  [[nodiscard]] CYTOMILL_HOST_DEVICE double covariance(Total product, Total a, Total b) const {
    const __uint128_t whole =
        ((__uint128_t{totals[product + 1]} << 32) + totals[product]) * totals[kArea];
    const __uint128_t part = __uint128_t{totals[a]} * totals[b];
    const double spread = whole >= part ? to_double(whole - part) : -to_double(part - whole);
    return spread / total(kArea) / total(kArea);
  }
};

// The ellipse that has an object's second moments.
struct Ellipse {
  double major_axis;
  double minor_axis;
  double eccentricity;
  double orientation;

  CYTOMILL_HOST_DEVICE static Ellipse of(const ShapeSums& sums) {
    const double xx = sums.covariance(ShapeSums::kXx, ShapeSums::kX, ShapeSums::kX);
    const double yy = sums.covariance(ShapeSums::kYy, ShapeSums::kY, ShapeSums::kY);
    const double xy = sums.covariance(ShapeSums::kXy, ShapeSums::kX, ShapeSums::kY);
    const double split = sqrt((xx - yy) * (xx - yy) + 4 * xy * xy);
    const double along = (xx + yy + split) / 2;
    if (along == 0) return {};
    // Dividing the determinant gives a line exactly 0, which subtracting `split` need not.
    const double across = split == 0 ? along : clamped((xx * yy - xy * xy) / along, 0.0, along);
    const double angle = portable_degrees(2 * xy, xx - yy) / 2;
    return {4 * sqrt(along), 4 * sqrt(across), sqrt(1 - across / along), angle > -90 ? angle : 90};
  }
};

// Which columns a table of objects has. pipeline/steps/objects.cpp names them.
struct Measurements {
  static constexpr int kOfShape = 17;
  static constexpr int kOfIntensity = 5;
  static constexpr int kInMicrometres = 7;
  static constexpr int kMostInFilter = kOfShape + 3 * kOfIntensity + kInMicrometres;

  int width;  // Of the image.
  int height;
  int channels;          // Of all the intensity images together; 0 if there is none.
  double pixel_size_um;  // 0 if it is not known.
  // The level that is a score of 1, or 0 if there is no score. Its image counts as a last channel.
  double full_score = 0;
  // These two ask for columns that do not follow from sums, and come last: a median for each
  // channel, and then the parent's number.
  bool has_medians = false;
  bool has_parent = false;

  [[nodiscard]] int summed_channels() const { return channels + (full_score > 0 ? 1 : 0); }

  [[nodiscard]] int first_median() const {
    return kOfShape + channels * kOfIntensity + (pixel_size_um > 0 ? kInMicrometres : 0) +
           (full_score > 0 ? 1 : 0);
  }
  [[nodiscard]] int parent_column() const { return first_median() + (has_medians ? channels : 0); }
  [[nodiscard]] int count() const { return parent_column() + (has_parent ? 1 : 0); }

  // Calls put(column, value) for each column of one object's row that follows from its sums.
  // `intensities` has an entry for each summed channel.
  template <class Put>
  CYTOMILL_HOST_DEVICE void of(Label label, const ShapeSums& sums, const Moments* intensities,
                               const Put& put) const {
    int column = 0;
    const auto cells = [&](auto... values) { (put(column++, static_cast<double>(values)), ...); };
    const double area = sums.total(ShapeSums::kArea);
    const auto left = static_cast<int>(~sums.extremes[ShapeSums::kLeft]);
    const auto top = static_cast<int>(~sums.extremes[ShapeSums::kTop]);
    const int wide = static_cast<int>(sums.extremes[ShapeSums::kRight]) + 1 - left;
    const int high = static_cast<int>(sums.extremes[ShapeSums::kBottom]) + 1 - top;
    const double perimeter = sums.total(ShapeSums::kStraight) +
                             sums.total(ShapeSums::kDiagonal) * std::numbers::sqrt2 +
                             sums.total(ShapeSums::kMixed) * ((1 + std::numbers::sqrt2) / 2);
    const Ellipse fit = Ellipse::of(sums);
    const auto depth = static_cast<double>(sums.extremes[ShapeSums::kDepth]);
    const double thickness = 2 * sqrt(depth);

    cells(label, area, sums.total(ShapeSums::kX) / area, sums.total(ShapeSums::kY) / area);
    cells(left, top, wide, high, perimeter, fit.major_axis, fit.minor_axis, fit.eccentricity);
    cells(fit.minor_axis > 0 ? fit.major_axis / fit.minor_axis : greater(fit.major_axis, 1.0));
    cells(fit.orientation, thickness, area / (4 * greater(depth, 1.0)));
    cells(left == 0 || top == 0 || left + wide == width || top + high == height);
    for (int channel = 0; channel < channels; ++channel) {
      const Moments& own = intensities[channel];
      const double sum = own.sum.value();
      cells(sum / area, own.lowest(), own.highest(), sum,
            sqrt(own.variance(static_cast<std::int64_t>(area))));
    }
    if (const double um = pixel_size_um; um > 0) {
      cells(area * um * um, wide * um, high * um, perimeter * um, fit.major_axis * um,
            fit.minor_axis * um, thickness * um);
    }
    if (full_score > 0) cells(intensities[channels].highest() / full_score);
  }
};

// The range that filter allows for each column.
struct Criteria {
  double low[Measurements::kMostInFilter];
  double high[Measurements::kMostInFilter];
  bool needs_thickness;

  [[nodiscard]] CYTOMILL_HOST_DEVICE bool pass(const Measurements& columns, Label label,
                                               const ShapeSums& sums,
                                               const Moments* intensities) const {
    bool passed = true;
    columns.of(label, sums, intensities, [&](int column, double value) {
      passed = passed && value >= low[column] && value <= high[column];
    });
    return passed;
  }
};

template <class Sample>
CYTOMILL_HOST_DEVICE Sample mean_sample(const ShapeSums& sums, const Moments& intensities) {
  return to_sample<Sample>(intensities.sum.value() / sums.total(ShapeSums::kArea));
}

}  // namespace cytomill

// Most loops here are plain ones over the formulas of core/, which the compiler vectorises for each
// target.

#include "cpu/simd/stencils.h"

#include <algorithm>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/stencils.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Sample, class Around, class Formula, class Result>
HWY_FLATTEN void apply_formula(const Formula formula, ThreeRows rows, int channels, int count,
                               Result* HWY_RESTRICT results) {
  const auto* above = static_cast<const Sample*>(rows.above);
  const auto* level = static_cast<const Sample*>(rows.level);
  const auto* below = static_cast<const Sample*>(rows.below);
  for (int i = 0; i < count; ++i) {
    results[i] = formula(Around{{above[i - channels], above[i], above[i + channels]},
                                {level[i - channels], level[i], level[i + channels]},
                                {below[i - channels], below[i], below[i + channels]}});
  }
}

void apply(const Stencil& stencil, const Shape& input, ThreeRows rows, void* results) {
  with_sample_type(input.type, [&]<class Sample>(Sample) {
    using Around = Neighbourhood<Gradient<Sample>>;
    stencil.with_formula<Sample>([&]<class Formula>(const Formula& formula) {
      apply_formula<Sample, Around>(formula, rows, input.channels, input.width * input.channels,
                                    static_cast<std::invoke_result_t<Formula, Around>*>(results));
    });
  });
}

// `Lane` holds any of the three results, and `Sum` the squares of a chunk of them.
template <class Sample, class Lane, class Sum>
void add_sharpness_as(ThreeRows rows, int channels, int count, Totals& totals) {
  constexpr int kChunk = 1024;
  const auto* above = static_cast<const Sample*>(rows.above);
  const auto* level = static_cast<const Sample*>(rows.level);
  const auto* below = static_cast<const Sample*>(rows.below);
  for (int start = 0; start < count; start += kChunk) {
    Sum sum = 0;
    std::array<Sum, 3> squares{};
    for (int i = start; i < std::min(start + kChunk, count); ++i) {
      const Neighbourhood<Lane> around{{above[i - channels], above[i], above[i + channels]},
                                       {level[i - channels], level[i], level[i + channels]},
                                       {below[i - channels], below[i], below[i + channels]}};
      const std::array<Lane, 3> results = {around.laplacian4(), around.slope_x(2),
                                           around.slope_y(2)};
      sum += results[0];
      for (int k = 0; k < 3; ++k) squares[k] += Sum{results[k]} * results[k];
    }
    totals[0].sum.add(sum, 0);
    for (int k = 0; k < 3; ++k) totals[k == 0 ? 0 : 1].squares.add(squares[k], 0);
  }
}

void add_sharpness(const Shape& input, ThreeRows rows, Totals& totals) {
  (input.type == Type::kU8
       ? add_sharpness_as<std::uint8_t, std::int16_t, std::int32_t>
       : add_sharpness_as<std::uint16_t, std::int32_t, std::int64_t>)(rows, input.channels,
                                                                      input.width * input.channels,
                                                                      totals);
}

template <class V>
HWY_INLINE V middle_of(V a, V b, V c) {
  return hn::Max(hn::Min(a, b), hn::Min(hn::Max(a, b), c));
}

// Once each column is sorted, the median is the middle of three: the highest of the columns'
// lowest, the middle of their middles, and the lowest of their highest.
template <class Sample>
void median_as(ThreeRows rows, int channels, int count, Sample* results) {
  for_each_vector<Sample>(count, [=](auto tag, int i) HWY_ATTR {
    hn::Vec<decltype(tag)> low[3];
    hn::Vec<decltype(tag)> middle[3];
    hn::Vec<decltype(tag)> high[3];
    for (int k = 0; k < 3; ++k) {
      const int column = i + (k - 1) * channels;
      const auto a = hn::LoadU(tag, static_cast<const Sample*>(rows.above) + column);
      const auto b = hn::LoadU(tag, static_cast<const Sample*>(rows.level) + column);
      const auto c = hn::LoadU(tag, static_cast<const Sample*>(rows.below) + column);
      low[k] = hn::Min(hn::Min(a, b), c);
      middle[k] = middle_of(a, b, c);
      high[k] = hn::Max(hn::Max(a, b), c);
    }
    hn::StoreU(middle_of(hn::Max(hn::Max(low[0], low[1]), low[2]),
                         middle_of(middle[0], middle[1], middle[2]),
                         hn::Min(hn::Min(high[0], high[1]), high[2])),
               tag, results + i);
  });
}

void median(const Shape& input, ThreeRows rows, void* results) {
  with_sample_type(input.type, [&]<class Sample>(Sample) {
    median_as(rows, input.channels, input.width * input.channels, static_cast<Sample*>(results));
  });
}

template <class Sample, bool kL1, class G = Gradient<Sample>>
HWY_FLATTEN void find_slopes_as(ThreeRows rows, int width, G* HWY_RESTRICT strengths,
                                Direction* HWY_RESTRICT directions) {
  const auto* above = static_cast<const Sample*>(rows.above);
  const auto* level = static_cast<const Sample*>(rows.level);
  const auto* below = static_cast<const Sample*>(rows.below);
  for (int x = 0; x < width; ++x) {
    const Slope<G> slope = sobel_slope(sobel_row<G>(above[x - 1], above[x], above[x + 1]),
                                       sobel_row<G>(level[x - 1], level[x], level[x + 1]),
                                       sobel_row<G>(below[x - 1], below[x], below[x + 1]), kL1);
    strengths[x] = slope.strength;
    directions[x] = slope.direction;
  }
}

void find_slopes(const Shape& input, ThreeRows rows, bool l1, void* strengths,
                 Direction* directions) {
  with_sample_type(input.type, [&]<class Sample>(Sample) {
    (l1 ? find_slopes_as<Sample, true>
        : find_slopes_as<Sample, false>)(rows, input.width,
                                         static_cast<Gradient<Sample>*>(strengths), directions);
  });
}

template <class G>
double largest_of(const G* strengths, int width) {
  const hn::ScalableTag<G> tag;
  auto largest = hn::Zero(tag);
  int x = 0;
  for (; x + lanes(tag) <= width; x += lanes(tag)) {
    largest = hn::Max(largest, hn::LoadU(tag, strengths + x));
  }
  G result = hn::GetLane(hn::MaxOfLanes(tag, largest));
  for (; x < width; ++x) result = std::max(result, strengths[x]);
  return static_cast<double>(result);
}

double largest_strength(const Shape& input, const void* strengths) {
  return with_sample_type(input.type, [&]<class Sample>(Sample) {
    return largest_of(static_cast<const Gradient<Sample>*>(strengths), input.width);
  });
}

// Widens directions to lanes of G.
template <class Tag>
HWY_INLINE auto load_directions(Tag tag, const Direction* directions) {
  const hn::Rebind<std::uint8_t, Tag> bytes;
  const auto narrow =
      hn::PromoteTo(hn::Rebind<std::int32_t, Tag>(),
                    hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(directions)));
  if constexpr (sizeof(hn::TFromD<Tag>) == sizeof(std::int32_t)) {
    return narrow;
  } else {
    return hn::PromoteTo(tag, narrow);
  }
}

// is_ridge(), for each direction's neighbours at once.
template <class G>
void find_ridges_as(ThreeRows strengths, const Direction* directions, int width, G low, G high,
                    std::uint32_t* candidates, std::uint32_t* strong) {
  const auto* above = static_cast<const G*>(strengths.above);
  const auto* level = static_cast<const G*>(strengths.level);
  const auto* below = static_cast<const G*>(strengths.below);
  pack_where<G>(width, candidates, [=](auto tag, int x) HWY_ATTR {
    const auto direction = load_directions(tag, directions + x);
    const auto is = [=](Direction which)
                        HWY_ATTR { return hn::Eq(direction, hn::Set(tag, static_cast<G>(which))); };
    const auto neighbor = [=](const G* row, int side) HWY_ATTR {
      const auto diagonal =
          hn::IfThenElse(is(Direction::kDownRight), hn::LoadU(tag, row + x + side),
                         hn::LoadU(tag, row + x - side));
      return hn::IfThenElse(
          is(Direction::kAcross), hn::LoadU(tag, level + x + side),
          hn::IfThenElse(is(Direction::kDown), hn::LoadU(tag, row + x), diagonal));
    };
    const auto own = hn::LoadU(tag, level + x);
    const auto after = neighbor(below, 1);
    const auto wins_tie =
        hn::And(hn::Or(is(Direction::kAcross), is(Direction::kDown)), hn::Eq(own, after));
    return hn::And(hn::Gt(own, hn::Max(neighbor(above, -1), hn::Set(tag, low))),
                   hn::Or(hn::Gt(own, after), wins_tie));
  });
  pack_where<G>(width, strong, [=](auto tag, int x) HWY_ATTR {
    return hn::Gt(hn::LoadU(tag, level + x), hn::Set(tag, high));
  });
  for (int i = 0; i < word_count(width); ++i) strong[i] &= candidates[i];
}

void find_ridges(const Shape& input, ThreeRows strengths, const Direction* directions,
                 CannyThresholds thresholds, bool l1, std::uint32_t* candidates,
                 std::uint32_t* strong) {
  with_sample_type(input.type, [&]<class Sample>(Sample) {
    using G = Gradient<Sample>;
    find_ridges_as(strengths, directions, input.width, strength_limit<G>(thresholds.low, l1),
                   strength_limit<G>(thresholds.high, l1), candidates, strong);
  });
}

const StencilKernels* stencil_kernels() {
  static constexpr StencilKernels kKernels = {apply,       add_sharpness,    median,
                                              find_slopes, largest_strength, find_ridges};
  return &kKernels;
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(stencil_kernels);

const StencilKernels& stencils() {
  return *HWY_DYNAMIC_DISPATCH(stencil_kernels)();
}

}  // namespace cytomill::cpu::simd
#endif

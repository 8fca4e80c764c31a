#include "cpu/simd/filters.h"

#include <array>
#include <cfloat>
#include <type_traits>

#include "core/math/pixel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/filters.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

using Sources = std::span<const void* const>;

template <class Tag>
HWY_INLINE auto load(Tag tag, const void* row, int i) {
  return hn::LoadU(tag, static_cast<const hn::TFromD<Tag>*>(row) + i);
}

// As canonical(). A sum that starts from +0 is never -0.
template <class Tag>
HWY_INLINE void store_settled(hn::Vec<Tag> sum, Tag tag, float* place) {
  hn::StoreU(hn::Clamp(sum, hn::Set(tag, -FLT_MAX), hn::Set(tag, FLT_MAX)), tag, place);
}

// Each sum must take its terms in order, so several vectors are summed side by side to keep the
// adders busy. Result r takes its taps from row r on.
template <int kVectors, std::size_t kResults, class Tag>
HWY_INLINE void smooth_floats_at(Tag tag, const float* taps, Sources rows, int i,
                                 std::array<float*, kResults> results) {
  constexpr int kLast = kResults - 1;
  hn::Vec<Tag> sums[kResults][kVectors];
  for (auto& row : sums) {
    for (auto& sum : row) sum = hn::Zero(tag);
  }
  const auto add_row = [&](int k, int first, int last) HWY_ATTR {
    for (int j = 0; j < kVectors; ++j) {
      const auto samples = load(tag, rows[k], i + j * lanes(tag));
      for (int r = first; r <= last; ++r) {
        sums[r][j] = hn::Add(sums[r][j], hn::Mul(hn::Set(tag, taps[k - r]), samples));
      }
    }
  };
  const int size = static_cast<int>(rows.size()) - kLast;
  for (int k = 0; k < kLast; ++k) add_row(k, 0, k);
  for (int k = kLast; k < size; ++k) add_row(k, 0, kLast);
  for (int r = 1; r <= kLast; ++r) add_row(size - 1 + r, r, kLast);
  for (int r = 0; r <= kLast; ++r) {
    for (int j = 0; j < kVectors; ++j) {
      store_settled(sums[r][j], tag, results[r] + i + j * lanes(tag));
    }
  }
}

template <std::size_t kResults>
void smooth_float_rows(const float* taps, Sources rows, int count,
                       std::array<float*, kResults> results) {
  // The sums must fit in AVX2's 16 registers, with their terms.
  constexpr int kVectors = kResults == 1 ? 6 : 8 / kResults;
  const hn::ScalableTag<float> whole;
  const int step = kVectors * lanes(whole);
  if (count < step) {
    for_each_vector<float>(
        count, [=](auto tag, int i) HWY_ATTR { smooth_floats_at<1>(tag, taps, rows, i, results); });
    return;
  }
  for (int i = 0; i < count; i += step) {
    smooth_floats_at<kVectors>(whole, taps, rows, std::min(i, count - step), results);
  }
}

void smooth_floats(const void* taps, Sources rows, int count, void* results) {
  smooth_float_rows<1>(static_cast<const float*>(taps), rows, count,
                       {static_cast<float*>(results)});
}

// Calls `action` with the radius, as a constant if it is small: its taps then stay in registers.
template <class Action>
HWY_INLINE void with_radius(Sources rows, const Action action) {
  switch (rows.size() / 2) {
    case 1: action(std::integral_constant<int, 1>()); break;
    case 2: action(std::integral_constant<int, 2>()); break;
    default: action(static_cast<int>(rows.size() / 2));
  }
}

// Whole numbers add up the same in any order, so the two rows that share a tap are added first.
template <class Sample, class Partial = typename Smoothing<Sample>::Partial>
void smooth_integers(const void* weights, Sources rows, int count, void* row) {
  const auto* taps = static_cast<const std::uint32_t*>(weights);
  auto* results = static_cast<Partial*>(row);
  with_radius(rows, [=](auto radius) HWY_ATTR {
    for_each_vector<Partial>(count, [=](auto tag, int i) HWY_ATTR {
      const hn::Rebind<Sample, decltype(tag)> narrow;
      const auto tap = [=](int k) HWY_ATTR { return hn::Set(tag, static_cast<Partial>(taps[k])); };
      const auto at = [=](int k) HWY_ATTR { return hn::PromoteTo(tag, load(narrow, rows[k], i)); };
      auto sum = hn::Mul(tap(radius), at(radius));
      for (int k = 0; k < radius; ++k) {
        sum = hn::Add(sum, hn::Mul(tap(k), hn::Add(at(k), at(2 * radius - k))));
      }
      hn::StoreU(sum, tag, results + i);
    });
  });
}

// The full sum is twice as wide as a partial. To stay in narrow lanes, the partials' upper halves
// are summed apart. The sum of the lower halves is then what the wrapped full sum has besides.
template <class Sample, class Partial = typename Smoothing<Sample>::Partial>
void smooth_integer_partials(const void* weights, Sources rows, int count, void* row) {
  constexpr int kBits = Smoothing<Sample>::kFractionBits;
  const auto* taps = static_cast<const std::uint32_t*>(weights);
  auto* results = static_cast<Sample*>(row);
  with_radius(rows, [=](auto radius) HWY_ATTR {
    for_each_vector<Partial>(count, [=](auto tag, int i) HWY_ATTR {
      const auto tap = [=](int k) HWY_ATTR { return hn::Set(tag, static_cast<Partial>(taps[k])); };
      const auto centre = load(tag, rows[radius], i);
      auto wrapped = hn::Mul(tap(radius), centre);
      auto upper = hn::Mul(tap(radius), hn::ShiftRight<kBits>(centre));
      for (int k = 0; k < radius; ++k) {
        const auto a = load(tag, rows[k], i);
        const auto b = load(tag, rows[2 * radius - k], i);
        const auto halves = hn::Add(hn::ShiftRight<kBits>(a), hn::ShiftRight<kBits>(b));
        wrapped = hn::Add(wrapped, hn::Mul(tap(k), hn::Add(a, b)));
        upper = hn::Add(upper, hn::Mul(tap(k), halves));
      }
      const auto lower = hn::Sub(wrapped, hn::ShiftLeft<kBits>(upper));
      const auto half = hn::Set(tag, Partial{1} << (kBits - 1));
      const auto rounded =
          hn::ShiftRight<kBits>(hn::Add(hn::Add(upper, half), hn::ShiftRight<kBits>(lower)));
      const hn::RebindToSigned<decltype(tag)> with_sign;
      const hn::Rebind<Sample, decltype(tag)> narrow;
      hn::StoreU(hn::DemoteTo(narrow, hn::BitCast(with_sign, rounded)), narrow, results + i);
    });
  });
}

void smooth_to_partials(Type type, const void* taps, Sources rows, int count, void* results) {
  switch (type) {
    case Type::kU8: smooth_integers<std::uint8_t>(taps, rows, count, results); break;
    case Type::kU16: smooth_integers<std::uint16_t>(taps, rows, count, results); break;
    default: smooth_floats(taps, rows, count, results);
  }
}

void smooth_partials(Type type, const void* taps, Sources rows, int count, void* results) {
  switch (type) {
    case Type::kU8: smooth_integer_partials<std::uint8_t>(taps, rows, count, results); break;
    case Type::kU16: smooth_integer_partials<std::uint16_t>(taps, rows, count, results); break;
    default: smooth_floats(taps, rows, count, results);
  }
}

// Words of 32 bits are a mask's.
template <class T, bool kLowest>
void pick_as(const void* a, const void* b, const void* c, int count, void* row) {
  auto* results = static_cast<T*>(row);
  for_each_vector<T>(count, [=](auto tag, int i) HWY_ATTR {
    const auto of = [](auto u, auto v) HWY_ATTR {
      if constexpr (std::is_same_v<T, std::uint32_t>) {
        return kLowest ? hn::And(u, v) : hn::Or(u, v);
      } else {
        return kLowest ? hn::Min(u, v) : hn::Max(u, v);
      }
    };
    hn::StoreU(of(of(load(tag, a, i), load(tag, b, i)), load(tag, c, i)), tag, results + i);
  });
}

void pick(Type type, Extreme extreme, const void* a, const void* b, const void* c, int count,
          void* results) {
  const auto as = [&]<class T>(T) {
    (extreme == Extreme::kLowest ? pick_as<T, true> : pick_as<T, false>)(a, b, c, count, results);
  };
  if (type == Type::kMask) {
    as(std::uint32_t{});
  } else {
    with_sample_type(type, as);
  }
}

const FilterKernels* filter_kernels() {
  static constexpr FilterKernels kKernels = {smooth_to_partials, smooth_partials,
                                             smooth_float_rows<kFloatRowsAtOnce>, pick};
  return &kKernels;
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(filter_kernels);

const FilterKernels& filters() {
  return *HWY_DYNAMIC_DISPATCH(filter_kernels)();
}

}  // namespace cytomill::cpu::simd
#endif

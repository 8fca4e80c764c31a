#include "cpu/simd/windows.h"

#include <limits>
#include <type_traits>

#include "core/base/cancellation.h"
#include "core/math/pixel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/windows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

// Turns samples' bits into signed integers that sort as the samples do, and back again.
template <class Sample, class Tag>
HWY_INLINE auto flip_order(Tag tag, hn::Vec<Tag> bits) {
  const auto sign = hn::SignBit(tag);
  if constexpr (std::is_floating_point_v<Sample>) {
    return hn::Xor(bits, hn::AndNot(sign, hn::BroadcastSignBit(bits)));
  } else {
    return hn::Xor(bits, sign);
  }
}

// The median is the highest value that at most half of the samples are under. That is found one bit
// at a time, from the top, with no branch.
template <class Sample, class Key = hwy::MakeSigned<Sample>>
void median_as(std::span<const void* const> places, int count, Sample* results) {
  const int size = static_cast<int>(places.size());
  for_each_vector<Key>(count, [=](auto tag, int i) HWY_ATTR {
    const hn::Rebind<Sample, decltype(tag)> samples;
    hn::Vec<decltype(tag)> keys[kMostMedianSamples];
    for (int k = 0; k < size; ++k) {
      const auto loaded = hn::LoadU(samples, static_cast<const Sample*>(places[k]) + i);
      keys[k] = flip_order<Sample>(tag, hn::BitCast(tag, loaded));
    }
    auto median = hn::SignBit(tag);
    for (int bit = std::numeric_limits<Key>::digits; bit >= 0; --bit) {
      const auto higher = hn::Xor(median, hn::Set(tag, static_cast<Key>(1U << bit)));
      // A true comparison is -1.
      const auto under = [&](int k)
                             HWY_ATTR { return hn::VecFromMask(tag, hn::Lt(keys[k], higher)); };
      auto room = hn::Add(hn::Set(tag, static_cast<Key>(size / 2)), under(0));
      for (int k = 1; k < size; k += 4) {
        room = hn::Add(
            room, hn::Add(hn::Add(under(k), under(k + 1)), hn::Add(under(k + 2), under(k + 3))));
      }
      median = hn::IfThenElse(hn::Lt(room, hn::Zero(tag)), median, higher);
    }
    hn::StoreU(hn::BitCast(samples, flip_order<Sample>(tag, median)), samples, results + i);
  });
}

void median(Type type, std::span<const void* const> places, int count, void* results) {
  with_sample_type(
      type, [&]<class Sample>(Sample) { median_as(places, count, static_cast<Sample*>(results)); });
}

template <class Sample, class Sum>
void widen_as(const Sample* HWY_RESTRICT samples, int count, Sum* HWY_RESTRICT wide) {
  for (int i = 0; i < count; ++i) wide[i] = samples[i];
}

template <class Sum>
void widen(Type from, const void* samples, int count, Sum* wide) {
  with_sample_type(from, [&]<class Sample>(Sample) {
    widen_as(static_cast<const Sample*>(samples), count, wide);
  });
}

// Each sum must take its terms in order, so several vectors are summed side by side to keep the
// adders busy. A product is exact in a Sum, so fusing it with the add changes nothing.
template <int kVectors, class Tag, class Sum>
HWY_INLINE void convolve_at(Tag tag, std::span<const Sum> weights, std::span<const Sum* const> rows,
                            int columns, int channels, int i, Sum* results) {
  cancellation_point(std::ssize(weights));
  hn::Vec<Tag> sums[kVectors];
  for (auto& sum : sums) sum = hn::Zero(tag);
  const Sum* weight = weights.data();
  for (const Sum* row : rows) {
    const Sum* samples = row + i;
    for (int k = 0; k < columns; ++k, ++weight, samples += channels) {
      for (int v = 0; v < kVectors; ++v)
        sums[v] =
            hn::MulAdd(hn::Set(tag, *weight), hn::LoadU(tag, samples + v * lanes(tag)), sums[v]);
    }
  }
  for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], tag, results + i + v * lanes(tag));
}

template <class Sum>
void convolve(std::span<const Sum> weights, std::span<const Sum* const> rows, int channels,
              int count, Sum* sums) {
  constexpr int kVectors = 8;
  const hn::ScalableTag<Sum> whole;
  const int step = kVectors * lanes(whole);
  const auto columns = static_cast<int>(weights.size() / rows.size());
  if (count < step) {
    for_each_vector<Sum>(count, [&](auto tag, int i) HWY_ATTR {
      convolve_at<1>(tag, weights, rows, columns, channels, i, sums);
    });
    return;
  }
  for (int i = 0; i < count; i += step)
    convolve_at<kVectors>(whole, weights, rows, columns, channels, std::min(i, count - step), sums);
}

template <class Sum, class Sample>
void divide_as(const Sum* HWY_RESTRICT sums, double divisor, int count,
               Sample* HWY_RESTRICT results) {
  for (int i = 0; i < count; ++i) results[i] = to_sample<Sample>(double{sums[i]} / divisor);
}

template <class Sum>
void divide(const Sum* sums, double divisor, int count, Type to, void* results) {
  with_sample_type(to, [&]<class Sample>(Sample) {
    divide_as(sums, divisor, count, static_cast<Sample*>(results));
  });
}

template <class Sum>
constexpr ConvolveKernels<Sum> kConvolveKernels = {widen<Sum>, convolve<Sum>, divide<Sum>};

const WindowKernels* window_kernels() {
  static constexpr WindowKernels kKernels = {median, kConvolveKernels<float>,
                                             kConvolveKernels<double>};
  return &kKernels;
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(window_kernels);

const WindowKernels& windows() {
  return *HWY_DYNAMIC_DISPATCH(window_kernels)();
}

}  // namespace cytomill::cpu::simd
#endif

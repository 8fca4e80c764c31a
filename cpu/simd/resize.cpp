#include "cpu/simd/resize.h"

#include <type_traits>

#include "core/math/portable.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/resize.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Sample>
void add_weighted_as(const Sample* HWY_RESTRICT samples, double weight, int count,
                     double* HWY_RESTRICT sums) {
  for (int i = 0; i < count; ++i) sums[i] += weight * samples[i];
}

void add_weighted(Type type, const void* samples, double weight, int count, double* sums) {
  with_sample_type(type, [&]<class Sample>(Sample) {
    add_weighted_as(static_cast<const Sample*>(samples), weight, count, sums);
  });
}

template <class Sample>
void take_results_as(const Resize resize, const double* HWY_RESTRICT sums, int count,
                     Sample* HWY_RESTRICT results) {
  for (int i = 0; i < count; ++i) results[i] = resize.result<Sample>(sums[i]);
}

void take_results(const Resize& resize, const double* sums, int count, Type type, void* results) {
  with_sample_type(type, [&]<class Sample>(Sample) {
    take_results_as(resize, sums, count, static_cast<Sample*>(results));
  });
}

template <class Sample>
void add_row_as(const void* row, int count, std::uint32_t* HWY_RESTRICT columns) {
  const auto* HWY_RESTRICT samples = static_cast<const Sample*>(row);
  for (int i = 0; i < count; ++i) columns[i] += samples[i];
}

void add_row(Type type, const void* samples, int count, std::uint32_t* columns) {
  (type == Type::kU8 ? add_row_as<std::uint8_t> : add_row_as<std::uint16_t>)(samples, count,
                                                                             columns);
}

// `factor` and `channels` are ints, or constants with which the compiler can vectorise the loop.
template <class Factor, class Channels>
void sum_blocks_by(Factor factor, Channels channels, const Resize& resize,
                   const std::uint32_t* HWY_RESTRICT columns, double* HWY_RESTRICT sums) {
  const auto weight = static_cast<double>(resize.across.to * resize.down.to);
  for (std::int64_t x = 0; x < resize.across.to; ++x) {
    const std::int64_t first = x * channels;
    for (int channel = 0; channel < channels; ++channel) {
      std::uint32_t sum = 0;
      for (int k = 0; k < factor; ++k) sum += columns[(x * factor + k) * channels + channel];
      sums[first + channel] = weight * static_cast<std::int32_t>(sum);
    }
  }
}

template <class Channels>
void sum_blocks_of(Channels channels, const Resize& resize, const std::uint32_t* columns,
                   double* sums) {
  switch (const auto factor = static_cast<int>(resize.across.from / resize.across.to)) {
    case 2: sum_blocks_by(std::integral_constant<int, 2>(), channels, resize, columns, sums); break;
    case 4: sum_blocks_by(std::integral_constant<int, 4>(), channels, resize, columns, sums); break;
    default: sum_blocks_by(factor, channels, resize, columns, sums);
  }
}

void sum_blocks(const Resize& resize, const std::uint32_t* columns, int channels, double* sums) {
  if (channels == 1) {
    sum_blocks_of(std::integral_constant<int, 1>(), resize, columns, sums);
  } else {
    sum_blocks_of(std::integral_constant<int, 3>(), resize, columns, sums);
  }
}

void widen_row(const std::uint8_t* samples, std::span<const SampleGroup> groups,
               std::int32_t total_weight, std::int32_t* HWY_RESTRICT sums) {
  for (const SampleGroup& group : groups) {
#if HWY_TARGET == HWY_SCALAR
    for (int i = 0; i < SampleGroup::kResults; ++i) {
      const int first = samples[group.start + group.neighbours[i][0]];
      const int second = samples[group.start + group.neighbours[i][1]];
      sums[i] = first * total_weight + (second - first) * group.second_weights[i];
    }
#else
    const hn::Full128<std::uint8_t> bytes;
    alignas(16) std::uint16_t pairs[SampleGroup::kResults];
    hn::Store(hn::BitCast(hn::Full128<std::uint16_t>(),
                          hn::TableLookupBytes(hn::LoadU(bytes, samples + group.start),
                                               hn::LoadU(bytes, group.neighbours[0].data()))),
              hn::Full128<std::uint16_t>(), pairs);
    const hn::CappedTag<std::int32_t, SampleGroup::kResults> tag;
    for (int i = 0; i < SampleGroup::kResults; i += lanes(tag)) {
      const auto both =
          hn::PromoteTo(tag, hn::LoadU(hn::Rebind<std::uint16_t, decltype(tag)>(), pairs + i));
      const auto first = both & hn::Set(tag, 0xFF);
      const auto rise = hn::ShiftRight<8>(both) - first;
      hn::StoreU(
          first * hn::Set(tag, total_weight) + rise * hn::LoadU(tag, &group.second_weights[i]), tag,
          sums + i);
    }
#endif
    sums += SampleGroup::kResults;
  }
}

// A mean is estimated to within 2^-43, and is a tie or at least 2^-39 from one. So rounding it to
// units of 2^-40 first makes the ties exact, and no others.
void blend_rows(const std::int32_t* upper, double upper_share, const std::int32_t* lower,
                double lower_share, int count, std::uint8_t* HWY_RESTRICT results) {
  constexpr double kFineUnits = 0x1.8p12;
  for_each_vector<double>(count, [=](auto tag, int i) HWY_ATTR {
    const hn::Rebind<std::int32_t, decltype(tag)> wholes;
    const hn::Rebind<std::uint8_t, decltype(tag)> bytes;
    const auto mean =
        hn::MulAdd(hn::PromoteTo(tag, hn::LoadU(wholes, upper + i)), hn::Set(tag, upper_share),
                   hn::PromoteTo(tag, hn::LoadU(wholes, lower + i)) * hn::Set(tag, lower_share));
    const auto rounded = (mean + hn::Set(tag, kFineUnits)) + hn::Set(tag, kNoFraction - kFineUnits);
    hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<decltype(tag)>(), rounded)),
               bytes, results + i);
  });
}

const ResizeKernels* resize_kernels() {
  static constexpr ResizeKernels kKernels = {add_weighted, take_results, add_row,
                                             sum_blocks,   widen_row,    blend_rows};
  return &kKernels;
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(resize_kernels);

const ResizeKernels& resize() {
  return *HWY_DYNAMIC_DISPATCH(resize_kernels)();
}

}  // namespace cytomill::cpu::simd
#endif

#include "cpu/simd/box_means.h"

#include "core/math/exact_sum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/box_means.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

template <class Sample>
void move_window_as(const void* entering, const void* leaving, int count,
                    std::uint32_t* HWY_RESTRICT sums) {
  const auto* added = static_cast<const Sample*>(entering);
  const auto* taken = static_cast<const Sample*>(leaving);
  for (int i = 0; i < count; ++i) sums[i] += added[i] - taken[i];
}

void move_window(Type type, const void* entering, const void* leaving, int count,
                 std::uint32_t* sums) {
  (type == Type::kU8 ? move_window_as<std::uint8_t>
                     : move_window_as<std::uint16_t>)(entering, leaving, count, sums);
}

template <class Sample>
void take_means_as(int radius, const std::uint64_t* HWY_RESTRICT sums, int count, void* row) {
  auto* results = static_cast<Sample*>(row);
  for (int i = 0; i < count; ++i) results[i] = BoxMean<Sample>{radius}.result({sums[i]});
}

void take_means(Type type, int radius, const std::uint64_t* sums, int count, void* results) {
  (type == Type::kU8 ? take_means_as<std::uint8_t> : take_means_as<std::uint16_t>)(radius, sums,
                                                                                   count, results);
}

// As BoxMean::result. A mean is within the samples' range, and so needs no clamping.
template <class Sample>
void take_small_means_as(int radius, const std::int32_t* HWY_RESTRICT sums, int count, void* row) {
  auto* HWY_RESTRICT results = static_cast<Sample*>(row);
  const double side = 2 * radius + 1;
  const double share = 1 / (side * side);
  for (int i = 0; i < count; ++i)
    results[i] = static_cast<Sample>(static_cast<int>(round_to_even(sums[i] * share)));
}

void take_small_means(Type type, int radius, const std::int32_t* sums, int count, void* results) {
  (type == Type::kU8 ? take_small_means_as<std::uint8_t>
                     : take_small_means_as<std::uint16_t>)(radius, sums, count, results);
}

ExponentRange exponents(const float* HWY_RESTRICT samples, int count) {
  // One less than the magnitude of 0 wraps round, and so is never the least.
  std::uint32_t least_but_one = ~0U;
  std::uint32_t greatest = 0;
  for (int i = 0; i < count; ++i) {
    const std::uint32_t magnitude = same_bits<std::uint32_t>(samples[i]) << 1;
    least_but_one = lesser(least_but_one, magnitude - 1);
    greatest = greater(greatest, magnitude);
  }
  return {static_cast<int>(least_but_one >> 24), static_cast<int>(greatest >> 24)};
}

void move_float_window(const float* entering, const float* leaving, int count,
                       double* HWY_RESTRICT sums) {
  for (int i = 0; i < count; ++i) sums[i] += static_cast<double>(entering[i]) - leaving[i];
}

void subtract_floats(const float* entering, const float* leaving, int count,
                     double* HWY_RESTRICT differences) {
  for (int i = 0; i < count; ++i) differences[i] = static_cast<double>(entering[i]) - leaving[i];
}

void take_float_means(int radius, const double* HWY_RESTRICT sums, int count,
                      float* HWY_RESTRICT results) {
  // A mean cannot overflow, and adding 0 turns -0 into +0.
  const double side = 2 * radius + 1;
  for (int i = 0; i < count; ++i) results[i] = static_cast<float>(sums[i] / side) + 0.0F;
}

const BoxMeanKernels* box_mean_kernels() {
  static constexpr BoxMeanKernels kKernels = {move_window,     take_means,        take_small_means,
                                              exponents,       move_float_window, subtract_floats,
                                              take_float_means};
  return &kKernels;
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(box_mean_kernels);

const BoxMeanKernels& box_means() {
  return *HWY_DYNAMIC_DISPATCH(box_mean_kernels)();
}

}  // namespace cytomill::cpu::simd
#endif

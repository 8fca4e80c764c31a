#include "cpu/simd/fourier.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/fourier.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

using Roots = std::span<const std::complex<double>>;

constexpr int kComplexSignals = kSignalsAtOnce / 2;
using Tag = hn::CappedTag<double, kComplexSignals>;

struct ComplexVector {
  hn::Vec<Tag> real;
  hn::Vec<Tag> imaginary;
};

HWY_INLINE ComplexVector load(const Bin& bin, int signal) {
  return {hn::Load(Tag(), &bin[signal]), hn::Load(Tag(), &bin[signal + kComplexSignals])};
}

HWY_INLINE void store(const ComplexVector& z, Bin& bin, int signal) {
  hn::Store(z.real, Tag(), &bin[signal]);
  hn::Store(z.imaginary, Tag(), &bin[signal + kComplexSignals]);
}

HWY_INLINE ComplexVector broadcast(const std::complex<double>& z) {
  return {hn::Set(Tag(), z.real()), hn::Set(Tag(), z.imag())};
}

HWY_INLINE ComplexVector add(const ComplexVector& a, const ComplexVector& b) {
  return {hn::Add(a.real, b.real), hn::Add(a.imaginary, b.imaginary)};
}

HWY_INLINE ComplexVector subtract(const ComplexVector& a, const ComplexVector& b) {
  return {hn::Sub(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)};
}

HWY_INLINE ComplexVector multiply(const ComplexVector& a, const ComplexVector& b) {
  return {hn::NegMulAdd(a.imaginary, b.imaginary, hn::Mul(a.real, b.real)),
          hn::MulAdd(a.imaginary, b.real, hn::Mul(a.real, b.imaginary))};
}

HWY_INLINE ComplexVector multiply_add(const ComplexVector& a, const ComplexVector& b,
                                      const ComplexVector& sum) {
  return {hn::NegMulAdd(a.imaginary, b.imaginary, hn::MulAdd(a.real, b.real, sum.real)),
          hn::MulAdd(a.imaginary, b.real, hn::MulAdd(a.real, b.imaginary, sum.imaginary))};
}

// One pass of a radix-2 transform, over the pairs of bins that are `gap` apart.
template <bool kIsInverse>
HWY_INLINE void butterflies(Roots roots, int gap, Bin* bins) {
  const int half = static_cast<int>(roots.size());
  const int root_step = half / gap;
  for (Bin* low = bins; low < bins + 2 * half; low += gap) {
    for (int k = 0; k < half; k += root_step, ++low) {
      const ComplexVector root = broadcast(kIsInverse ? std::conj(roots[k]) : roots[k]);
      for (int signal = 0; signal < kComplexSignals; signal += lanes(Tag())) {
        const ComplexVector a = load(low[0], signal);
        const ComplexVector b =
            kIsInverse ? multiply(load(low[gap], signal), root) : load(low[gap], signal);
        store(add(a, b), low[0], signal);
        store(kIsInverse ? subtract(a, b) : multiply(subtract(a, b), root), low[gap], signal);
      }
    }
  }
}

void forward(Roots roots, Bin* bins) {
  for (int gap = static_cast<int>(roots.size()); gap > 0; gap /= 2)
    butterflies<false>(roots, gap, bins);
}

void inverse(Roots roots, Bin* bins) {
  for (int gap = 1; gap <= std::ssize(roots); gap *= 2) butterflies<true>(roots, gap, bins);
}

void sum_down(const std::complex<double>* weights, const Bin* bins, std::span<const int> rows,
              int pitch, Bin* sums) {
  for (int signal = 0; signal < kComplexSignals; signal += lanes(Tag())) {
    ComplexVector totals[kSpectraAtOnce];
    for (ComplexVector& total : totals) total = broadcast(0);
    for (int j = 0; j < std::ssize(rows); ++j) {
      const ComplexVector bin = load(bins[rows[j]], signal);
      for (int r = 0; r < kSpectraAtOnce; ++r)
        totals[r] = multiply_add(broadcast(weights[j - r]), bin, totals[r]);
    }
    for (int r = 0; r < kSpectraAtOnce; ++r) store(totals[r], sums[r * pitch], signal);
  }
}

const FourierKernels* fourier_kernels() {
  static constexpr FourierKernels kKernels = {forward, inverse, sum_down};
  return &kKernels;
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(fourier_kernels);

const FourierKernels& fourier() {
  return *HWY_DYNAMIC_DISPATCH(fourier_kernels)();
}

}  // namespace cytomill::cpu::simd
#endif

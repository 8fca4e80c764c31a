#pragma once

// The SIMD kernels of a convolution by Fourier transforms. Each works on many signals at once.

#include <array>
#include <complex>
#include <span>

namespace cytomill::cpu::simd {

inline constexpr int kSignalsAtOnce = 16;
inline constexpr int kSpectraAtOnce = 4;

// One position, or one frequency, of each signal. The first half are the real parts of complex
// signals, and the second half their imaginary parts. A real kernel keeps those two apart.
struct alignas(64) Bin : std::array<double, kSignalsAtOnce> {};

struct FourierKernels {
  // These transform n bins in place, given exp(-2 pi i k / n) for each k under n / 2, where n is a
  // power of two. A spectrum is in bit-reversed order, and `inverse` does not divide by n.
  void (*forward)(std::span<const std::complex<double>> roots, Bin* bins);
  void (*inverse)(std::span<const std::complex<double>> roots, Bin* bins);

  // For each r under kSpectraAtOnce, sets sums[r * pitch] to the sum over j of
  // weights[j - r] * bins[rows[j]]. So `weights` must have zeros before its start and past its end.
  void (*sum_down)(const std::complex<double>* weights, const Bin* bins, std::span<const int> rows,
                   int pitch, Bin* sums);
};

const FourierKernels& fourier();

}  // namespace cytomill::cpu::simd

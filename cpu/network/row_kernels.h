#pragma once

// The innermost loop of a network's convolutions, once for each instruction set. Each is compiled
// with its own flags, so this header must define no function that another file could share.

#include <cstdint>

namespace cytomill::cpu {

// A kernel multiplies four neighbouring channels at a time, for 16 outputs. That is one step.
inline constexpr int kStepInputs = 4;
inline constexpr int kStepOutputs = 16;
// Kernels take pixels in groups, and may read as far as the next multiple of this.
inline constexpr int kRowMultiple = 60;

struct alignas(64) StepWeights {
  std::int8_t by_output[kStepOutputs][kStepInputs];
};

// One block of outputs, for a row of pixels. Pixels are 16 bytes apart on both sides.
struct ConvolutionRow {
  const std::uint8_t* input;
  const std::int32_t* offsets;  // By step: where its four inputs lie, from each pixel.
  const StepWeights* weights;
  int steps;
  const std::int32_t* biases;
  const float* scales;
  int zero_point;
  std::uint8_t* output;
  int pixels;
};

void convolve_row_portable(const ConvolutionRow& row);
// It adds each pair of products in 16 bits, so it is exact only if no pair can overflow those.
void convolve_row_avx2(const ConvolutionRow& row);
void convolve_row_avx_vnni(const ConvolutionRow& row);
void convolve_row_avx512_vnni(const ConvolutionRow& row);

}  // namespace cytomill::cpu

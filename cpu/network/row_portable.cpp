// The convolution kernel for processors that have none of their own, in loops that compilers
// vectorise.

#include <cstring>

#include "cpu/network/row_kernels.h"
#include "network/activations.h"

namespace cytomill::cpu {

void convolve_row_portable(const ConvolutionRow& row) {
  constexpr int kProducts = kStepOutputs * kStepInputs;
  for (int x = 0; x < row.pixels; ++x) {
    std::int32_t sums[kProducts] = {};
    for (int step = 0; step < row.steps; ++step) {
      std::uint8_t inputs[kProducts];
      for (int i = 0; i < kProducts; i += kStepInputs)
        std::memcpy(inputs + i, row.input + x * network::kBlock + row.offsets[step], kStepInputs);
      const auto* weights = reinterpret_cast<const std::int8_t*>(&row.weights[step]);
      for (int i = 0; i < kProducts; ++i)
        sums[i] += static_cast<std::int16_t>(inputs[i] * weights[i]);
    }
    for (int output = 0; output < kStepOutputs; ++output) {
      std::int32_t sum = row.biases[output];
      for (int i = 0; i < kStepInputs; ++i) sum += sums[output * kStepInputs + i];
      row.output[x * network::kBlock + output] =
          network::requantize(sum, row.scales[output], row.zero_point);
    }
  }
}

}  // namespace cytomill::cpu

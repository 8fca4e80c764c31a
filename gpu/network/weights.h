#pragma once

// A network's weights in a GPU's memory, in the order in which the tensor cores take them.
//
// A convolution reads its input in chunks of two blocks, or one for the last if their number is
// odd. An item is one block of a chunk at one tap, and the items go tap by tap. A step multiplies
// two items, which makes 32 channels, with the weights of one block of outputs.

#include <cstdint>
#include <vector>

#include "gpu/runtime/cuda_handles.h"
#include "network/activations.h"
#include "network/network.h"

namespace cytomill::gpu {

inline constexpr int kChunkBlocks = 2;

// How many steps that many input blocks take.
CYTOMILL_HOST_DEVICE constexpr int steps_for(int blocks, int taps) {
  return (blocks * taps + 1) / 2;
}

struct DeviceConvolution {
  // By output block, then step, then the warp's lane. A cell holds that lane's operands for two
  // matrix multiplications, each of 8 outputs. They are arranged so that the lane ends up with four
  // neighbouring outputs.
  const network::Cell* weights;
  const std::int32_t* biases;
  const float* scales;
  int input_zero_point;
  int output_zero_point;
};

class DeviceWeights {
 public:
  // Copies the weights to the current device, and waits until they are there.
  DeviceWeights(const network::Network& network, cudaStream_t stream);

  // For a layer that is a convolution.
  [[nodiscard]] const DeviceConvolution& operator[](std::size_t layer) const {
    return layers_[layer];
  }

 private:
  Owned<network::Cell*, cudaFree> memory_;
  std::vector<DeviceConvolution> layers_;
};

}  // namespace cytomill::gpu

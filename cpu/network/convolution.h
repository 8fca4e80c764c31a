#pragma once

// A network's convolutions. A thread copies a small tile of the input, with its padding, and runs a
// row kernel over that for each block of outputs.

#include <cstdint>
#include <string_view>
#include <vector>

#include "cpu/network/row_kernels.h"
#include "network/activations.h"
#include "network/model.h"

namespace cytomill::cpu {

class Workspace;

// One block of a layer's outputs, as steps for a row kernel.
struct PackedBlock {
  std::vector<std::int32_t> offsets;
  std::vector<StepWeights> weights;
};
using PackedLayer = std::vector<PackedBlock>;

// Thread-safe.
class Convolver {
 public:
  // The instruction sets that this processor has a kernel for, with the fastest first.
  static std::vector<std::string_view> instruction_sets();
  // What each thread holds while it convolves.
  static double tile_bytes(const network::Network& network);

  // With an empty name, it takes the fastest.
  explicit Convolver(std::string_view instruction_set);

  // By layer. They are packed on first use, and kept.
  const std::vector<PackedLayer>& weights_of(const network::Model& model);

  void convolve(Workspace& workspace, const network::Convolution& layer, const PackedLayer& packed,
                const network::LayerInput& input, const network::Planes& to) const;

 private:
  void (*kernel_)(const ConvolutionRow&) = nullptr;
  bool adds_pairs_in_16_bits_ = false;
  network::WeightCache<std::vector<PackedLayer>> cache_;
};

}  // namespace cytomill::cpu

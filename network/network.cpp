#include "network/network.h"

#include <algorithm>
#include <cmath>

#include "core/base/refuse.h"
#include "network/limits.h"
#include "network/patches.h"

namespace cytomill::network {
namespace {

void count_multiply_adds(Network& network) {
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const Layer& layer = network.layers[i];
    const auto* convolution = std::get_if<Convolution>(&layer.operation);
    if (convolution == nullptr) continue;
    const Tensor& result = network.tensors[i + 1];
    const double taps = std::ldexp(convolution->taps(), -2 * result.level);
    for (const Source& source : layer.sources)
      network.multiply_adds += taps * network.tensors[source.tensor].channels * result.channels;
    network.padded_multiply_adds += taps * convolution->inputs * convolution->outputs;
  }
}

void find_last_uses(Network& network) {
  network.last_uses.resize(network.layers.size());
  std::vector<bool> is_needed(network.tensors.size());
  is_needed[network.output] = true;
  for (std::size_t i = network.layers.size(); i-- > 0;) {
    for (const Source& source : network.layers[i].sources) {
      if (!is_needed[i + 1] || is_needed[source.tensor]) continue;
      is_needed[source.tensor] = true;
      network.last_uses[i].push_back(source.tensor);
    }
  }
}

// How far a pixel reads depends on where it lies in the coarsest tensor's pixel.
int reach_of(const Network& network) {
  constexpr int kFarFromEdges = 1 << 20;
  const Rect everywhere = Rect{}.grown(kFarFromEdges);
  int reach = 0;
  for (int x = 0; x < network.stride; ++x) {
    const Rect read = areas_for(network, {x, 0, x + 1, 1}, everywhere).front();
    reach = std::max({reach, x - read.left, read.right - 1 - x});
  }
  return reach;
}

}  // namespace

void finish(Network& network) {
  network.stride = 1 << std::ranges::max(network.tensors, {}, &Tensor::level).level;
  count_multiply_adds(network);
  find_last_uses(network);
  network.reach = reach_of(network);
  if (network.padded_multiply_adds > kMostMultiplyAdds) {
    refuse("it takes {:.0f} multiply-adds a pixel; the limit is {}", network.padded_multiply_adds,
           kMostMultiplyAdds);
  }
  if (network.reach > kMostReach)
    refuse("it looks {} pixels each way; the limit is {}", network.reach, kMostReach);
  constexpr int kSide = 1024;
  const double bytes = peak_bytes(network, kSide, kSide, {0, 0, kSide, kSide}) / (kSide * kSide);
  if (bytes > kMostActivationBytes) {
    refuse("it holds {:.0f} bytes of activations a pixel; the limit is {}", bytes,
           kMostActivationBytes);
  }
}

}  // namespace cytomill::network

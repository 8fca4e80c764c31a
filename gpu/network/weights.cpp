#include "gpu/network/weights.h"

#include <algorithm>
#include <cstring>

namespace cytomill::gpu {
namespace {

using network::Cell;
using network::Convolution;
using network::kBlock;

constexpr int kLanes = 32;

// In mma's layout, a lane holds four channels of each item, for the column `lane / 4`, and gets the
// sums of the columns 2 * (lane % 4) and the next.
Cell operands_of(const Convolution& layer, int output_block, int first_block, int blocks, int step,
                 int lane) {
  Cell cell{};
  const int column = lane / 4;
  for (int half = 0; half < 2; ++half) {
    const int output = output_block * kBlock + column / 2 * 4 + 2 * half + column % 2;
    for (int i = 0; i < 2; ++i) {
      const int item = 2 * step + i;
      if (item == blocks * layer.taps()) continue;
      const int input = (first_block + item % blocks) * kBlock + 4 * (lane % 4);
      std::memcpy(&cell.channels[8 * half + 4 * i],
                  &layer.weights[layer.index_of(output, item / blocks, input)], 4);
    }
  }
  return cell;
}

void append_weights(const Convolution& layer, std::vector<Cell>& cells) {
  const int input_blocks = layer.inputs / kBlock;
  for (int output_block = 0; output_block < layer.outputs / kBlock; ++output_block) {
    for (int first = 0; first < input_blocks; first += kChunkBlocks) {
      const int blocks = std::min(kChunkBlocks, input_blocks - first);
      for (int step = 0; step < steps_for(blocks, layer.taps()); ++step) {
        for (int lane = 0; lane < kLanes; ++lane)
          cells.push_back(operands_of(layer, output_block, first, blocks, step, lane));
      }
    }
  }
}

// Gives the index of the first cell that it fills.
template <class Number>
std::size_t append(const std::vector<Number>& numbers, std::vector<Cell>& cells) {
  const std::size_t start = cells.size();
  cells.resize(start + numbers.size() * sizeof(Number) / sizeof(Cell));
  std::memcpy(&cells[start], numbers.data(), numbers.size() * sizeof(Number));
  return start;
}

}  // namespace

DeviceWeights::DeviceWeights(const network::Network& network, cudaStream_t stream)
    : layers_(network.layers.size()) {
  struct Starts {
    std::size_t layer, weights, biases, scales;
  };
  std::vector<Starts> starts;
  std::vector<Cell> cells;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const auto* layer = std::get_if<Convolution>(&network.layers[i].operation);
    if (layer == nullptr) continue;
    const std::size_t weights = cells.size();
    append_weights(*layer, cells);
    starts.push_back({i, weights, append(layer->biases, cells), append(layer->scales, cells)});
  }
  if (cells.empty()) return;

  constexpr const char* kAction = "copying a model to the GPU";
  void* memory = nullptr;
  check(cudaMalloc(&memory, cells.size() * sizeof(Cell)), kAction);
  memory_.reset(static_cast<Cell*>(memory));
  check(cudaMemcpyAsync(memory, cells.data(), cells.size() * sizeof(Cell), cudaMemcpyHostToDevice,
                        stream),
        kAction);
  check(cudaStreamSynchronize(stream), kAction);
  for (const Starts& own : starts) {
    const auto& layer = std::get<Convolution>(network.layers[own.layer].operation);
    layers_[own.layer] = {memory_.get() + own.weights,
                          reinterpret_cast<const std::int32_t*>(memory_.get() + own.biases),
                          reinterpret_cast<const float*>(memory_.get() + own.scales),
                          layer.input_zero_point, layer.output_zero_point};
  }
}

}  // namespace cytomill::gpu

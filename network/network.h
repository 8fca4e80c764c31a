#pragma once

// A quantised convolutional network, in the form that every back end runs. All of its activations
// are bytes, and its sums are whole numbers, so the order of adding changes no result.

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

#include "core/image/shape.h"

namespace cytomill::network {

// Channels are stored in blocks of this many. Those that fill up the last block may hold anything,
// and have weights of 0.
inline constexpr int kBlock = 16;
// The most tensors that one convolution reads side by side.
inline constexpr int kMostSources = 4;

// The activations between two layers.
struct Tensor {
  int channels = 0;
  int level = 0;  // How many times its sides have been halved.

  [[nodiscard]] int blocks() const { return divide_up(channels, kBlock); }
};

// A layer's input is the blocks of all its sources, one after another. So concatenating and
// enlarging are ways to read a tensor, and take no memory or time of their own.
struct Source {
  int tensor = 0;
  int doublings = 0;  // Each of its pixels is repeated 2^doublings times along each side.
};

// An output is requantize(bias + the sum of input * weight, scale, output_zero_point).
struct Convolution {
  int side = 1;  // 1 or 3.
  int inputs = 0;
  int outputs = 0;  // Both counts are of whole blocks' channels.
  // What pixels outside the image read as. The biases have already taken it off every input.
  int input_zero_point = 0;
  int output_zero_point = 0;
  std::vector<std::int8_t> weights{};  // By output, then tap in raster order, then input.
  std::vector<std::int32_t> biases{};
  std::vector<float> scales{};

  [[nodiscard]] int taps() const { return side * side; }
  [[nodiscard]] std::size_t index_of(int output, int tap, int input) const {
    return (static_cast<std::size_t>(output) * taps() + tap) * inputs + input;
  }
};

// The highest of each square of 2x2 pixels.
struct MaxPool {};

// Replaces each byte by its entry. Sigmoid and a change of quantisation are such tables.
struct Lookup {
  std::array<std::uint8_t, 256> table;
};

struct Layer {
  std::vector<Source> sources;  // Only a convolution has several, or enlarges any.
  std::variant<Convolution, MaxPool, Lookup> operation;
};

struct Network {
  // The first is the image, and the layer at index i makes the one at i + 1.
  std::vector<Tensor> tensors;
  std::vector<Layer> layers;
  int output = 0;  // The tensor that holds the maps.

  // The rest follows from the layers. finish() works it out.
  int stride = 1;  // The width of the coarsest tensor's pixels. Sides are padded to a multiple.
  int reach = 0;   // How many pixels away an input can still change an output.
  double multiply_adds = 0;  // For each pixel of the image, not counting padded channels.
  double padded_multiply_adds = 0;
  std::vector<std::vector<int>> last_uses{};  // By layer: the tensors that can be freed after it.

  [[nodiscard]] int input_channels() const { return tensors.front().channels; }
  [[nodiscard]] int maps() const { return tensors[output].channels; }
};

// Works out the members that follow from the layers, and refuses a network that is too costly.
void finish(Network& network);

}  // namespace cytomill::network

#pragma once

// Builds a Network from operators on whole tensors. Operators that treat each number alone, enlarge
// or concatenate add no layer: they only change how stored bytes are to be read.

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "network/network.h"

namespace cytomill::network {

// A byte stands for (byte - zero_point) * scale. Signed activations are kept 128 higher, and so is
// their zero point.
struct Quantization {
  float scale = 1;
  int zero_point = 0;
  bool is_signed = false;

  [[nodiscard]] float quantize(float value) const;
  [[nodiscard]] float dequantize(float byte) const {
    return (byte - static_cast<float>(zero_point)) * scale;
  }

  bool operator==(const Quantization&) const = default;
};

// A tensor of the graph, as a way to read tensors of the network.
struct View {
  struct Part {
    Source source;
    std::array<float, 256> values;  // What each stored byte stands for. They never descend.
  };

  std::vector<Part> parts;    // Their channels follow one another.
  bool is_quantized = false;  // Whether the values are bytes, and not floats.
  // For floats: the quantisation that holds them exactly, if one is known.
  std::optional<Quantization> grid{};
  bool is_signed = false;  // For bytes: whether the file has them as int8.

  // Applies a function that never descends to every value.
  [[nodiscard]] View mapped(const std::function<float(float)>& function) const;
  [[nodiscard]] View quantized(const Quantization& to) const;
  [[nodiscard]] View dequantized(const Quantization& from) const;
};

// A convolution's constants, as its file has them.
struct Kernels {
  int outputs = 0;
  int inputs = 0;
  int side = 1;
  std::vector<std::int8_t> weights{};  // By output, then input, then tap.
  // These two have an entry for each output. A bias is in units of the input's scale times that.
  std::vector<float> scales{};
  std::vector<double> biases{};
};

// Each member refuses what a Network cannot hold, and what is past a limit.
class NetworkBuilder {
 public:
  explicit NetworkBuilder(int channels) : network_{{{channels, 0}}, {}} {}

  // The image's levels, as bytes.
  [[nodiscard]] static View image();
  [[nodiscard]] View enlarge(View input) const;
  [[nodiscard]] View concatenate(std::span<const View> inputs) const;
  View pool(View input);
  // Both the input and the result are bytes.
  View convolve(const View& input, const Quantization& from, const Kernels& kernels,
                const Quantization& to);
  // `maps` must be bytes.
  Network finish(const View& maps) &&;

 private:
  [[nodiscard]] int level_of(const Source& source) const {
    return network_.tensors[source.tensor].level - source.doublings;
  }
  int add(Layer layer, Tensor result);
  // Gives a source whose stored bytes are that part's values.
  Source stored(const View::Part& part);

  Network network_;
  std::size_t weight_count_ = 0;
};

}  // namespace cytomill::network

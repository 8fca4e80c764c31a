#include "network/onnx/graph.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>
#include <variant>

#include "core/base/refuse.h"
#include "core/base/text.h"
#include "core/math/portable.h"
#include "network/limits.h"
#include "network/onnx/constants.h"
#include "network/onnx/network_builder.h"

namespace cytomill::network {
namespace {

using Node = onnx::NodeProto;
using onnx::TensorProto;

// Whole numbers with their scales: a convolution's weights or biases.
struct ScaledConstant {
  Constant numbers;
  Constant scales;
};

// A Conv whose result has yet to be quantised. That says how its sums become bytes.
struct Sums {
  View input;
  Quantization grid;
  const Node* node;
  bool is_rectified = false;
};

using Value = std::variant<const TensorProto*, ScaledConstant, View, Sums>;

float checked_scale(double scale) {
  if (std::isnan(scale) || scale < 1e-30 || scale > 1e30)
    refuse("a scale is {}; it must be above 0", scale);
  return static_cast<float>(scale);
}

// The scale of one output channel. One scale may serve them all.
float scale_of(const Constant& scales, int output, int outputs) {
  if (scales.size() != 1 && std::cmp_not_equal(scales.size(), outputs))
    refuse("it needs one scale, or one for each output channel");
  return checked_scale(scales[scales.size() == 1 ? 0 : output]);
}

float sigmoid(float value) {
  return static_cast<float>(1 / (1 + portable_exp(std::min(-static_cast<double>(value), 700.0))));
}

// Checks a convolution's shape and attributes, and leaves its biases at 0.
Kernels read_kernels(const Node& node, const ScaledConstant& weights) {
  const Integers shape = weights.numbers.dimensions();
  if (weights.numbers.type() != TensorProto::INT8) refuse("its weights must be int8");
  if (shape.size() != 4 || shape[2] != shape[3] || (shape[2] != 1 && shape[2] != 3))
    refuse("its kernel must be 1x1 or 3x3, but its weights' shape is {}", shape);
  if (std::min(shape[0], shape[1]) < 1 || std::max(shape[0], shape[1]) > kMostChannels)
    refuse("it goes from {} channels to {}; the limit is {}", shape[1], shape[0], kMostChannels);
  require_attribute(node, "group", {1}, {1});
  require_attribute(node, "strides", {1, 1}, {1, 1});
  require_attribute(node, "dilations", {1, 1}, {1, 1});
  if (!text_of(node, "auto_pad", "NOTSET").starts_with("SAME_"))
    require_attribute(node, "pads", Integers(4, 0), Integers(4, shape[2] / 2));

  Kernels kernels{static_cast<int>(shape[0]), static_cast<int>(shape[1]),
                  static_cast<int>(shape[2])};
  kernels.weights.resize(weights.numbers.size());
  for (std::size_t i = 0; i < kernels.weights.size(); ++i)
    kernels.weights[i] = static_cast<std::int8_t>(weights.numbers[i]);
  for (int output = 0; output < kernels.outputs; ++output)
    kernels.scales.push_back(scale_of(weights.scales, output, kernels.outputs));
  kernels.biases.resize(kernels.outputs);
  return kernels;
}

void read_biases(const Constant& biases, Kernels& kernels) {
  if (biases.type() != TensorProto::INT32 || biases.size() != kernels.biases.size())
    refuse("its biases must be int32, one for each output channel");
  for (std::size_t i = 0; i < biases.size(); ++i) kernels.biases[i] = biases[i];
}

bool has_input(const Node& node, int index) {
  return index < node.input_size() && !node.input(index).empty();
}

class GraphReader {
 public:
  GraphReader(const onnx::GraphProto& graph, const onnx::ValueInfoProto& input, int channels)
      : builder_(channels) {
    for (const TensorProto& tensor : graph.initializer()) values_[tensor.name()] = &tensor;
    const bool is_float = input.type().tensor_type().elem_type() == TensorProto::FLOAT;
    View image =
        NetworkBuilder::image().mapped([=](float level) { return is_float ? level / 255 : level; });
    image.is_quantized = !is_float;
    values_[input.name()] = std::move(image);
  }

  void read(const Node& node) {
    static const std::map<std::string, Value (GraphReader::*)(const Node&)> operators = {
        {"Concat", &GraphReader::concat},
        {"Constant", &GraphReader::constant_node},
        {"Conv", &GraphReader::conv},
        {"DequantizeLinear", &GraphReader::dequantize_linear},
        {"Identity", &GraphReader::identity},
        {"MaxPool", &GraphReader::max_pool},
        {"QLinearConv", &GraphReader::qlinear_conv},
        {"QuantizeLinear", &GraphReader::quantize_linear},
        {"Relu", &GraphReader::relu},
        {"Resize", &GraphReader::resize},
        {"Sigmoid", &GraphReader::sigmoid_node}};
    const auto found = operators.find(node.op_type());
    if (found == operators.end() || (!node.domain().empty() && node.domain() != "ai.onnx")) {
      std::vector<std::string> names;
      names.reserve(operators.size());
      for (const auto& entry : operators) names.push_back(entry.first);
      refuse("this operator is not supported; use {}", alternatives(names));
    }
    if (node.output_size() != 1) refuse("it must have one output");
    // A Sums refers to its node's inputs by name, so no name may change its meaning.
    if (!values_.emplace(node.output(0), (this->*found->second)(node)).second)
      refuse("its output's name is in use");
  }

  Network finish(const std::string& output) && {
    const auto found = values_.find(output);
    const View* maps = found != values_.end() ? std::get_if<View>(&found->second) : nullptr;
    if (maps == nullptr) refuse("the output {} is not a quantised result", quote_name(output));
    if (maps->is_signed) refuse("the output must be float or uint8");
    return std::move(builder_).finish(maps->is_quantized ? *maps : maps->quantized({1 / 255.0F}));
  }

 private:
  [[nodiscard]] const Value& input(const Node& node, int index) const {
    if (!has_input(node, index)) refuse("it lacks its input {}", index + 1);
    const auto found = values_.find(node.input(index));
    if (found == values_.end()) refuse("nothing before it gives {}", quote_name(node.input(index)));
    return found->second;
  }

  template <class Kind>
  const Kind& input_as(const Node& node, int index, const char* wanted) const {
    const auto* value = std::get_if<Kind>(&input(node, index));
    if (value == nullptr) refuse("{} must be {}", quote_name(node.input(index)), wanted);
    return *value;
  }

  [[nodiscard]] Constant constant(const Node& node, int index) const {
    return Constant(*input_as<const TensorProto*>(node, index, "a constant"));
  }

  [[nodiscard]] const View& view(const Node& node, int index) const {
    return input_as<View>(node, index, "an activation, with QuantizeLinear after each Conv");
  }

  [[nodiscard]] const View& floats(const Node& node) const {
    if (view(node, 0).is_quantized) refuse("its input must be floats");
    return view(node, 0);
  }

  // Reads a scale, and the zero point that follows it. One that is left out is 0, in the type that
  // `are_bytes_signed` gives.
  [[nodiscard]] Quantization quantization(const Node& node, int index,
                                          bool are_bytes_signed = false) const {
    const Constant scale = constant(node, index);
    if (scale.size() != 1) refuse("activations must have one scale for all their channels");
    if (!has_input(node, index + 1)) {
      require_attribute(node, "output_dtype", {0}, {0});
      return {checked_scale(scale[0]), are_bytes_signed ? 128 : 0, are_bytes_signed};
    }
    const Constant zero = constant(node, index + 1);
    const bool is_signed = zero.type() == TensorProto::INT8;
    if (zero.size() != 1 || (!is_signed && zero.type() != TensorProto::UINT8))
      refuse("activations must be uint8 or int8, with one zero point");
    return {checked_scale(scale[0]), static_cast<int>(zero[0]) + (is_signed ? 128 : 0), is_signed};
  }

  // Reads whole numbers, and the scales and zero points that follow them.
  [[nodiscard]] ScaledConstant scaled_constant(const Node& node, int index) const {
    const ScaledConstant result{constant(node, index), constant(node, index + 1)};
    if (!has_input(node, index + 2)) return result;
    const Constant zeros = constant(node, index + 2);
    for (std::size_t i = 0; i < zeros.size(); ++i) {
      if (i == kMostChannels || zeros[i] != 0) refuse("weights must have zero points of 0");
    }
    return result;
  }

  Value identity(const Node& node) { return input(node, 0); }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is listed with the others.
  Value constant_node(const Node& node) {
    const onnx::AttributeProto* value = find_attribute(node, "value");
    if (value == nullptr) refuse("it must hold a tensor");
    return &value->t();
  }

  Value dequantize_linear(const Node& node) {
    if (!std::holds_alternative<const TensorProto*>(input(node, 0)))
      return view(node, 0).dequantized(quantization(node, 1, view(node, 0).is_signed));
    const ScaledConstant result = scaled_constant(node, 0);
    if (result.scales.size() > 1) require_attribute(node, "axis", {1}, {0});
    return result;
  }

  Value quantize_linear(const Node& node) {
    const Quantization to = quantization(node, 1);
    const auto* sums = std::get_if<Sums>(&input(node, 0));
    if (sums == nullptr) return view(node, 0).quantized(to);
    const View bytes = in_context(
        [&] { return "the Conv " + quote_name(sums->node->name()) + " before it"; },
        [&] { return builder_.convolve(sums->input, sums->grid, kernels_of(*sums), to); });
    const auto least = static_cast<float>(sums->is_rectified ? to.zero_point : 0);
    return bytes.mapped([=](float byte) { return std::max(byte, least); });
  }

  Value conv(const Node& node) {
    const View& features = floats(node);
    if (!features.grid) {
      refuse(
          "its input is not quantised; the model must be, with QuantizeLinear and DequantizeLinear "
          "around each Conv");
    }
    return Sums{features.quantized(*features.grid), *features.grid, &node};
  }

  [[nodiscard]] Kernels kernels_of(const Sums& sums) const {
    constexpr const char* kWanted = "whole numbers that pass through DequantizeLinear";
    const Node& node = *sums.node;
    Kernels kernels = read_kernels(node, input_as<ScaledConstant>(node, 1, kWanted));
    if (!has_input(node, 2)) return kernels;
    const auto& biases = input_as<ScaledConstant>(node, 2, kWanted);
    read_biases(biases.numbers, kernels);
    for (int i = 0; i < kernels.outputs; ++i) {
      const double ratio =
          scale_of(biases.scales, i, kernels.outputs) / (1.0 * sums.grid.scale * kernels.scales[i]);
      if (std::abs(ratio - 1) > 1e-3)
        refuse("a bias's scale must be the input's times the weights'");
    }
    return kernels;
  }

  Value qlinear_conv(const Node& node) {
    if (!view(node, 0).is_quantized) refuse("its input is not quantised");
    Kernels kernels = read_kernels(node, scaled_constant(node, 3));
    if (has_input(node, 8)) read_biases(constant(node, 8), kernels);
    return builder_.convolve(view(node, 0), quantization(node, 1, view(node, 0).is_signed), kernels,
                             quantization(node, 6));
  }

  Value relu(const Node& node) {
    if (const auto* sums = std::get_if<Sums>(&input(node, 0)))
      return Sums{sums->input, sums->grid, sums->node, true};
    View result = floats(node).mapped([](float value) { return std::max(value, 0.0F); });
    result.grid = floats(node).grid;
    return result;
  }

  Value sigmoid_node(const Node& node) { return floats(node).mapped(sigmoid); }

  Value max_pool(const Node& node) {
    require_attribute(node, "kernel_shape", {}, {2, 2});
    require_attribute(node, "strides", {1, 1}, {2, 2});
    require_attribute(node, "dilations", {1, 1}, {1, 1});
    require_attribute(node, "pads", Integers(4, 0), Integers(4, 0));
    return builder_.pool(view(node, 0));
  }

  // These ways to find the nearest pixel all repeat each one, when sides are doubled.
  Value resize(const Node& node) {
    const std::string place = text_of(node, "coordinate_transformation_mode", "half_pixel");
    const std::string rounding = text_of(node, "nearest_mode", "round_prefer_floor");
    const bool repeats = place == "asymmetric"
                             ? rounding.ends_with("floor")
                             : place.ends_with("half_pixel") && rounding.starts_with("round_");
    if (text_of(node, "mode", "nearest") != "nearest" || !repeats)
      refuse("its mode must be nearest, and repeat each pixel");
    const auto doubles = [](const Constant& scales) {
      return scales.size() == 4 && scales[0] == 1 && scales[1] == 1 && scales[2] == 2 &&
             scales[3] == 2;
    };
    if (!has_input(node, 2) || find_attribute(node, "axes") != nullptr ||
        !doubles(constant(node, 2))) {
      refuse("it must have the scales [1, 1, 2, 2]");
    }
    return builder_.enlarge(view(node, 0));
  }

  Value concat(const Node& node) {
    if (integers_of(node, "axis", {}) != Integers{-3}) require_attribute(node, "axis", {}, {1});
    if (node.input_size() > kMostSources) refuse("the limit is {} tensors joined", kMostSources);
    std::vector<View> inputs = {view(node, 0)};
    for (int i = 1; i < node.input_size(); ++i) inputs.push_back(view(node, i));
    return builder_.concatenate(inputs);
  }

  NetworkBuilder builder_;
  std::map<std::string, Value> values_;
};

// Older files list their constants among the inputs.
const onnx::ValueInfoProto& image_input(const onnx::GraphProto& graph) {
  std::map<std::string_view, const onnx::ValueInfoProto*> inputs;
  for (const onnx::ValueInfoProto& input : graph.input()) inputs[input.name()] = &input;
  for (const TensorProto& tensor : graph.initializer()) inputs.erase(tensor.name());
  if (inputs.size() != 1 || graph.output_size() != 1) {
    refuse("it has {} inputs and {} outputs, and must have one of each", inputs.size(),
           graph.output_size());
  }
  return *inputs.begin()->second;
}

int channels_of(const onnx::ValueInfoProto& input) {
  const auto& type = input.type().tensor_type();
  const std::int64_t channels = type.shape().dim_size() == 4 ? type.shape().dim(1).dim_value() : 0;
  if ((type.elem_type() != TensorProto::FLOAT && type.elem_type() != TensorProto::UINT8) ||
      (channels != 1 && channels != 3)) {
    refuse(
        "its input must be float or uint8, as [batch, channels, height, width], with 1 or 3 "
        "channels");
  }
  return static_cast<int>(channels);
}

}  // namespace

Network read_graph(const onnx::GraphProto& graph) {
  if (graph.node_size() > kMostNodes)
    refuse("it has {} nodes; the limit is {}", graph.node_size(), kMostNodes);
  const onnx::ValueInfoProto& input = image_input(graph);
  GraphReader reader(graph, input, channels_of(input));
  for (int i = 0; i < graph.node_size(); ++i) {
    const Node& node = graph.node(i);
    in_context([&] { return fmt::format("node {}, {}", i + 1, quote_name(node.op_type())); },
               [&] { reader.read(node); });
  }
  return std::move(reader).finish(graph.output(0).name());
}

}  // namespace cytomill::network

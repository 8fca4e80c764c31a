#include "network/onnx/network_builder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/refuse.h"
#include "network/limits.h"

namespace cytomill::network {
namespace {

View bytes_of(int tensor) {
  View view{{{{tensor}, {}}}, true};
  std::iota(view.parts[0].values.begin(), view.parts[0].values.end(), 0.0F);
  return view;
}

// `places` says where each of the file's input channels lies among the padded ones.
void copy_constants(const Kernels& kernels, const std::vector<int>& places,
                    const Quantization& from, const Quantization& to, Convolution& layer) {
  layer.weights.resize(layer.index_of(layer.outputs, 0, 0));
  layer.biases.resize(layer.outputs);
  layer.scales.resize(layer.outputs);
  auto weight = kernels.weights.begin();
  for (int output = 0; output < kernels.outputs; ++output) {
    if (!(std::abs(kernels.biases[output]) <= kMostBias))
      refuse("a bias is past the limit of {}", kMostBias);
    auto bias = static_cast<std::int32_t>(kernels.biases[output]);
    for (const int input : places) {
      for (int tap = 0; tap < layer.taps(); ++tap, ++weight) {
        layer.weights[layer.index_of(output, tap, input)] = *weight;
        bias -= *weight * from.zero_point;
      }
    }
    layer.biases[output] = bias;
    layer.scales[output] = from.scale * kernels.scales[output] / to.scale;
    if (!std::isfinite(layer.scales[output])) refuse("its scales overflow when they are combined");
  }
}

}  // namespace

float Quantization::quantize(float value) const {
  return std::clamp(std::nearbyint(value / scale) + static_cast<float>(zero_point), 0.0F, 255.0F);
}

View View::mapped(const std::function<float(float)>& function) const {
  View view{parts, is_quantized, std::nullopt, is_signed};
  for (Part& part : view.parts) std::ranges::transform(part.values, part.values.begin(), function);
  return view;
}

View View::quantized(const Quantization& to) const {
  if (is_quantized) refuse("its input is quantised already");
  return {mapped([&](float value) { return to.quantize(value); }).parts, true, std::nullopt,
          to.is_signed};
}

View View::dequantized(const Quantization& from) const {
  if (!is_quantized) refuse("its input is not quantised");
  return {mapped([&](float byte) { return from.dequantize(byte); }).parts, false, from};
}

View NetworkBuilder::image() {
  return bytes_of(0);
}

View NetworkBuilder::enlarge(View input) const {
  if (level_of(input.parts.front().source) == 0) refuse("it enlarges beyond the input's size");
  for (View::Part& part : input.parts) ++part.source.doublings;
  return input;
}

View NetworkBuilder::concatenate(std::span<const View> inputs) const {
  View whole = inputs.front();
  for (const View& input : inputs.subspan(1)) {
    if (level_of(input.parts.front().source) != level_of(whole.parts.front().source) ||
        input.is_quantized != whole.is_quantized || input.is_signed != whole.is_signed) {
      refuse("its inputs differ in size or type");
    }
    if (input.grid != whole.grid) whole.grid.reset();
    whole.parts.insert(whole.parts.end(), input.parts.begin(), input.parts.end());
    if (whole.parts.size() > kMostSources) refuse("the limit is {} tensors joined", kMostSources);
  }
  return whole;
}

// Values never descend, so the highest byte stands for the highest value.
View NetworkBuilder::pool(View input) {
  if (level_of(input.parts.front().source) == kMostLevel)
    refuse("the limit is {} halvings", kMostLevel);
  for (View::Part& part : input.parts) {
    Source& source = part.source;
    if (source.doublings > 0) {
      --source.doublings;
      continue;
    }
    const Tensor tensor = network_.tensors[source.tensor];
    source = {add({{source}, MaxPool{}}, {tensor.channels, tensor.level + 1})};
  }
  return input;
}

View NetworkBuilder::convolve(const View& input, const Quantization& from, const Kernels& kernels,
                              const Quantization& to) {
  Convolution convolution{.side = kernels.side,
                          .outputs = round_up(kernels.outputs, kBlock),
                          .input_zero_point = from.zero_point,
                          .output_zero_point = to.zero_point};
  std::vector<Source> sources;
  std::vector<int> places;
  for (const View::Part& part : input.parts) {
    const Tensor& tensor = network_.tensors[sources.emplace_back(stored(part)).tensor];
    for (int i = 0; i < tensor.channels; ++i) places.push_back(convolution.inputs + i);
    convolution.inputs += tensor.blocks() * kBlock;
  }
  if (std::ssize(places) != kernels.inputs)
    refuse("its weights are for {} channels, but its input has {}", kernels.inputs, places.size());
  weight_count_ += convolution.index_of(convolution.outputs, 0, 0);
  if (weight_count_ > kMostWeights) refuse("the limit is {} weights in all", kMostWeights);
  copy_constants(kernels, places, from, to, convolution);
  const Tensor result{kernels.outputs, level_of(sources.front())};
  View bytes = bytes_of(add({std::move(sources), std::move(convolution)}, result));
  bytes.is_signed = to.is_signed;
  return bytes;
}

Network NetworkBuilder::finish(const View& maps) && {
  const Source& source = maps.parts.front().source;
  if (maps.parts.size() > 1 || source.doublings > 0 || level_of(source) > 0)
    refuse("the output must come from one convolution, at the input's size");
  if (const int channels = network_.tensors[source.tensor].channels; channels > 3)
    refuse("the output has {} channels; the limit is 3", channels);
  network_.output = stored(maps.parts.front()).tensor;
  network::finish(network_);
  return std::move(network_);
}

int NetworkBuilder::add(Layer layer, Tensor result) {
  if (network_.layers.size() == kMostLayers) refuse("the limit is {} layers", kMostLayers);
  network_.layers.push_back(std::move(layer));
  network_.tensors.push_back(result);
  return static_cast<int>(network_.layers.size());
}

Source NetworkBuilder::stored(const View::Part& part) {
  if (part.values == image().parts.front().values) return part.source;
  Lookup lookup{};
  std::ranges::copy(part.values, lookup.table.begin());
  const int tensor = part.source.tensor;
  return {add({{{tensor}}, lookup}, network_.tensors[tensor]), part.source.doublings};
}

}  // namespace cytomill::network

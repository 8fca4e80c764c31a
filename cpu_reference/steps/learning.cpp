// infer, one pixel and one channel at a time.

#include "pipeline/steps/learning.h"

#include <algorithm>
#include <vector>

#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

using network::Cell;
using network::kBlock;
using network::LayerInput;
using network::Planes;

constexpr double kPatchBytes = 64 << 20;

// Calls visit(x, y) for each pixel of the planes. `work` is what one costs.
template <class Visit>
void for_each_pixel(const Planes& planes, std::int64_t work, const Visit& visit) {
  for (int y = planes.top; y < planes.top + planes.height; ++y) {
    for (int x = planes.left; x < planes.left + planes.width; ++x) {
      cancellation_point(work);
      visit(x, y);
    }
  }
}

// Both are in 16 bits, which compilers multiply and add in pairs.
std::int32_t dot_product(const std::int16_t* inputs, const std::int16_t* weights, int count) {
  std::int32_t sum = 0;
  for (int i = 0; i < count; ++i) sum += inputs[i] * weights[i];
  return sum;
}

struct Engine {
  static std::vector<Cell> allocate(std::size_t cells) { return std::vector<Cell>(cells); }
  static Cell* cells_of(std::vector<Cell>& buffer) { return buffer.data(); }
  static network::Filter prepare(const network::FilterTable& table) { return table.filter(); }

  static void resample(const network::Samples& from, const network::Filter& filter,
                       const Rect& area, const network::Samples& to) {
    for (int y = area.top; y < area.bottom; ++y) {
      for (int x = area.left; x < area.right; ++x) {
        cancellation_point(filter.across.taps * filter.down.taps);
        resample_pixel(from, filter, x, y, to);
      }
    }
  }

  static void apply(std::size_t, const network::Convolution& layer, const LayerInput& input,
                    const Planes& to) {
    const std::vector<std::int16_t> weights(layer.weights.begin(), layer.weights.end());
    const Cell padding = network::cell_of(layer.input_zero_point);
    const int count = layer.taps() * layer.inputs;
    std::vector<std::int16_t> window(count);
    for_each_pixel(to, std::ssize(weights) / 16, [&](int x, int y) {
      for (int block = 0; block < input.blocks; ++block) {
        const network::InputBlock source = input[block];
        for (int tap = 0; tap < layer.taps(); ++tap) {
          const Cell cell = source.read(x + tap % layer.side - layer.side / 2,
                                        y + tap / layer.side - layer.side / 2, padding);
          std::ranges::copy(cell.channels, &window[layer.index_of(0, tap, block * kBlock)]);
        }
      }
      for (int output = 0; output < layer.outputs; ++output) {
        const std::int32_t sum =
            dot_product(window.data(), &weights[layer.index_of(output, 0, 0)], count);
        to.at(output / kBlock, x, y).channels[output % kBlock] = network::requantize(
            layer.biases[output] + sum, layer.scales[output], layer.output_zero_point);
      }
    });
  }

  static void apply(std::size_t, network::MaxPool, const LayerInput& input, const Planes& to) {
    for_each_pixel(to, to.blocks * kBlock, [&](int x, int y) {
      for (int channel = 0; channel < to.blocks * kBlock; ++channel) {
        const auto at = [&](int right, int down) {
          const Cell& cell = input.sources[0].at(channel / kBlock, 2 * x + right, 2 * y + down);
          return cell.channels[channel % kBlock];
        };
        to.at(channel / kBlock, x, y).channels[channel % kBlock] =
            std::max({at(0, 0), at(1, 0), at(0, 1), at(1, 1)});
      }
    });
  }

  static void apply(std::size_t, const network::Lookup& layer, const LayerInput& input,
                    const Planes& to) {
    for_each_pixel(to, to.blocks * kBlock, [&](int x, int y) {
      for (int block = 0; block < to.blocks; ++block) {
        std::ranges::transform(input.sources[0].at(block, x, y).channels,
                               to.at(block, x, y).channels,
                               [&](std::uint8_t byte) { return layer.table[byte]; });
      }
    });
  }
};

Outcome infer(const StepContext& context) {
  const Step& step = context.step;
  const network::Inference inference = inference_of(step);
  Image maps(step.shape);
  Engine engine;
  run_in_patches(inference, inference.patch_side(kPatchBytes),
                 network::Samples::of(context.input().data(), step.input_shape(), step.origin),
                 network::Samples::of(maps.data(), step.shape, step.origin), engine);
  return {std::move(maps)};
}

Scratch infer_scratch(const Step& step) {
  const network::Inference inference = inference_of(step);
  std::size_t most_weights = 0;
  for (const network::Layer& layer : inference.network.layers) {
    if (const auto* convolution = std::get_if<network::Convolution>(&layer.operation))
      most_weights = std::max(most_weights, convolution->weights.size());
  }
  return {inference.scratch_bytes(inference.patch_side(kPatchBytes)) +
          3.0 * static_cast<double>(most_weights)};
}

}  // namespace

std::vector<StepEntry> steps_in_learning() {
  return {{"infer", infer, infer_scratch}};
}

}  // namespace cytomill::reference

#include "cpu/network/convolution.h"

#include <algorithm>
#include <cstring>

#include "core/image/rect.h"
#include "cpu/runtime/workspace.h"

namespace cytomill::cpu {
namespace {

using network::Cell;
using network::Convolution;
using network::kBlock;

constexpr int kTileWidth = kRowMultiple;
constexpr int kTileHeight = 8;
// A tile's input has a plane for each block, with room for a frame of one pixel.
constexpr int kPitch = kTileWidth + 2;
constexpr int kPlaneCells = kPitch * (kTileHeight + 2);

struct Kernel {
  std::string_view instruction_set;
  void (*run)(const ConvolutionRow&);
  bool adds_pairs_in_16_bits = false;
};

std::vector<Kernel> usable_kernels() {
  std::vector<Kernel> kernels;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vnni"))
    kernels.push_back({"avx512-vnni", convolve_row_avx512_vnni});
  if (__builtin_cpu_supports("avxvnni")) kernels.push_back({"avx-vnni", convolve_row_avx_vnni});
  if (__builtin_cpu_supports("avx2")) kernels.push_back({"avx2", convolve_row_avx2, true});
#endif
  kernels.push_back({"portable", convolve_row_portable});
  return kernels;
}

// Whether two products, of inputs up to 255, could add up to more than 16 bits hold.
bool has_pair_that_overflows(const StepWeights& weights) {
  return std::ranges::any_of(weights.by_output, [](const auto& own) {
    return std::abs(own[0] + own[1]) > 128 || std::abs(own[2] + own[3]) > 128;
  });
}

// Takes the second weight of each pair out, and gives a step that has just those.
StepWeights split_pairs(StepWeights& weights) {
  StepWeights seconds{};
  for (int output = 0; output < kStepOutputs; ++output) {
    for (int i = 1; i < kStepInputs; i += 2)
      std::swap(weights.by_output[output][i], seconds.by_output[output][i]);
  }
  return seconds;
}

// Steps whose weights are all 0, as those of padded channels are, are left out.
PackedBlock pack(const Convolution& layer, int block, bool adds_pairs_in_16_bits) {
  PackedBlock packed;
  for (int input = 0; input < layer.inputs; input += kStepInputs) {
    for (int tap = 0; tap < layer.taps(); ++tap) {
      StepWeights weights{};
      bool is_used = false;
      for (int output = 0; output < kStepOutputs; ++output) {
        const auto* own = &layer.weights[layer.index_of(block * kBlock + output, tap, input)];
        std::copy_n(own, kStepInputs, weights.by_output[output]);
        is_used = is_used || std::count(own, own + kStepInputs, 0) < kStepInputs;
      }
      if (!is_used) continue;
      if (adds_pairs_in_16_bits && has_pair_that_overflows(weights))
        packed.weights.push_back(split_pairs(weights));
      packed.weights.push_back(weights);
      const int cell = input / kBlock * kPlaneCells + tap / layer.side * kPitch + tap % layer.side;
      packed.offsets.resize(packed.weights.size(), cell * kBlock + input % kBlock);
    }
  }
  return packed;
}

// Copies what a tile reads of one block. Rows are filled to their end, which kernels may read.
void copy_input(const network::InputBlock& from, const Rect& area, const Cell& padding, Cell* to) {
  const network::Planes& planes = from.planes;
  const int shift = from.doublings;
  const int first = std::max(area.left, planes.left << shift);
  const int end = std::min(area.right, (planes.left + planes.width) << shift);
  for (int y = area.top; y < area.bottom; ++y, to += kPitch) {
    if (!planes.holds(first >> shift, y >> shift)) {
      std::fill_n(to, kPitch, padding);
      continue;
    }
    const Cell* row = &planes.at(from.block, planes.left, y >> shift);
    Cell* next = std::fill_n(to, first - area.left, padding);
    for (int x = first; x < end; ++x) *next++ = row[(x >> shift) - planes.left];
    std::fill(next, to + kPitch, padding);
  }
}

}  // namespace

std::vector<std::string_view> Convolver::instruction_sets() {
  std::vector<std::string_view> names;
  for (const Kernel& kernel : usable_kernels()) names.push_back(kernel.instruction_set);
  return names;
}

double Convolver::tile_bytes(const network::Network& network) {
  int most_inputs = 0;
  for (const network::Layer& layer : network.layers) {
    if (const auto* convolution = std::get_if<Convolution>(&layer.operation))
      most_inputs = std::max(most_inputs, convolution->inputs);
  }
  return 1.0 * most_inputs * kPlaneCells;
}

Convolver::Convolver(std::string_view instruction_set) {
  const std::vector<Kernel> kernels = usable_kernels();
  const auto chosen = instruction_set.empty()
                          ? kernels.begin()
                          : std::ranges::find(kernels, instruction_set, &Kernel::instruction_set);
  if (chosen == kernels.end())
    throw Error(ErrorCode::kNotOffered, "this processor has no " + std::string(instruction_set));
  kernel_ = chosen->run;
  adds_pairs_in_16_bits_ = chosen->adds_pairs_in_16_bits;
}

const std::vector<PackedLayer>& Convolver::weights_of(const network::Model& model) {
  return cache_.of(model, [&] {
    std::vector<PackedLayer> layers;
    for (const network::Layer& layer : model.network.layers) {
      PackedLayer& blocks = layers.emplace_back();
      const auto* convolution = std::get_if<Convolution>(&layer.operation);
      for (int i = 0; convolution != nullptr && i < convolution->outputs / kBlock; ++i)
        blocks.push_back(pack(*convolution, i, adds_pairs_in_16_bits_));
    }
    return layers;
  });
}

void Convolver::convolve(Workspace& workspace, const Convolution& layer, const PackedLayer& packed,
                         const network::LayerInput& input, const network::Planes& to) const {
  const Rect whole{to.left, to.top, to.left + to.width, to.top + to.height};
  const int columns = divide_up(to.width, kTileWidth);
  const int tiles = columns * divide_up(to.height, kTileHeight);
  // A simple step does about one pixel in the time of this many multiply-adds.
  const std::int64_t pixel_work = 1 + std::ssize(layer.weights) / 256;
  const Cell padding = network::cell_of(layer.input_zero_point);
  workspace.for_each(workspace.bands(tiles, whole.pixels() * pixel_work), [&](Band band) {
    const Buffer<Cell> copy(workspace, static_cast<std::size_t>(input.blocks) * kPlaneCells);
    for (int index = band.first; index < band.end; ++index) {
      const Rect tile =
          Rect{0, 0, kTileWidth, kTileHeight}
              .moved(to.left + index % columns * kTileWidth, to.top + index / columns * kTileHeight)
              .within(whole);
      cancellation_point(tile.pixels() * pixel_work);
      for (int block = 0; block < input.blocks; ++block)
        copy_input(input[block], tile.grown(layer.side / 2), padding, &copy[block * kPlaneCells]);
      for (int block = 0; block < to.blocks; ++block) {
        const PackedBlock& own = packed[block];
        for (int y = tile.top; y < tile.bottom; ++y) {
          kernel_({reinterpret_cast<const std::uint8_t*>(&copy[(y - tile.top) * kPitch]),
                   own.offsets.data(), own.weights.data(), static_cast<int>(own.offsets.size()),
                   &layer.biases[block * kBlock], &layer.scales[block * kBlock],
                   layer.output_zero_point,
                   reinterpret_cast<std::uint8_t*>(&to.at(block, tile.left, y)), tile.width()});
        }
      }
    }
  });
}

}  // namespace cytomill::cpu

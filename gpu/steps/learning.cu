// infer. Convolutions are in network/, and each other layer has a thread for each cell.

#include "pipeline/steps/learning.h"

#include <cstdint>
#include <vector>

#include "gpu/kernels/for_each.cuh"
#include "gpu/network/convolution.h"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

using network::Cell;
using network::LayerInput;
using network::Planes;
using network::Samples;

constexpr double kPatchBytes = 512 << 20;

__global__ void resample_pixels(Grid grid, Samples from, network::Filter filter, Point corner,
                                Samples to) {
  Point p{};
  if (grid.locate(p.x, p.y)) resample_pixel(from, filter, corner.x + p.x, corner.y + p.y, to);
}

Grid cells_in(const Planes& planes) {
  return {static_cast<std::size_t>(planes.width),
          static_cast<std::size_t>(planes.height) * planes.blocks};
}

// Gives this thread its cell of a cells_in() grid. False for a spare thread.
__device__ bool locate(const Grid& grid, const Planes& planes, int& block, Point& p) {
  if (!grid.locate(p.x, p.y)) return false;
  block = p.y / planes.height;
  p = {planes.left + p.x, planes.top + p.y % planes.height};
  return true;
}

__device__ uint4& words_of(Cell& cell) {
  return reinterpret_cast<uint4&>(cell);
}

__global__ void pool_cells(Grid grid, Planes from, Planes to) {
  int block = 0;
  Point p{};
  if (!locate(grid, to, block, p)) return;
  uint4 highest{};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const uint4 cell = words_of(from.at(block, 2 * p.x + i % 2, 2 * p.y + i / 2));
    highest = {__vmaxu4(highest.x, cell.x), __vmaxu4(highest.y, cell.y),
               __vmaxu4(highest.z, cell.z), __vmaxu4(highest.w, cell.w)};
  }
  words_of(to.at(block, p.x, p.y)) = highest;
}

struct LookupTable {
  std::uint8_t entries[256];
};
static_assert(Grid::kThreads == sizeof(LookupTable), "each thread loads one entry");

// Channels from `channels` on are only padding.
__global__ void look_up_cells(Grid grid, const __grid_constant__ LookupTable table, int channels,
                              Planes from, Planes to) {
  __shared__ LookupTable shared;
  shared.entries[threadIdx.x] = table.entries[threadIdx.x];
  __syncthreads();
  int block = 0;
  Point p{};
  if (!locate(grid, to, block, p)) return;
  auto cell = same_bits<Cell>(words_of(from.at(block, p.x, p.y)));
#pragma unroll
  for (int i = 0; i < network::kBlock; ++i) {
    if (i < channels) cell.channels[i] = shared.entries[cell.channels[i]];
  }
  words_of(to.at(block, p.x, p.y)) = same_bits<uint4>(cell);
}

class Engine {
 public:
  Engine(Stream& stream, const network::Model& model)
      : stream_(stream), network_(model.network), weights_(stream.weights_of(model)) {}

  DeviceBuffer allocate(std::size_t cells) { return stream_.allocate(cells * sizeof(Cell)); }
  static Cell* cells_of(const DeviceBuffer& buffer) { return buffer.as<Cell>(); }

  network::Filter prepare(const network::FilterTable& table) {
    filters_.push_back(stream_.upload(std::as_bytes(std::span(table.entries()))));
    return table.filter(filters_.back().as<std::int32_t>());
  }

  void resample(const Samples& from, const network::Filter& filter, const Rect& area,
                const Samples& to) {
    launch(stream_, resample_pixels, Grid(area.width(), area.height()), from, filter, area.corner(),
           to);
  }

  // The tensor cores do hundreds of multiply-adds in the time of one simple operation.
  void apply(std::size_t index, const network::Convolution& layer, const LayerInput& input,
             const Planes& to) {
    stream_.pace(1.0 * to.width * to.height * static_cast<double>(layer.weights.size()) / 100);
    convolve(stream_, layer.side, weights_[index], input, to);
  }

  void apply(std::size_t, network::MaxPool, const LayerInput& input, const Planes& to) {
    launch(stream_, pool_cells, cells_in(to), input.sources[0], to);
  }

  void apply(std::size_t index, const network::Lookup& layer, const LayerInput& input,
             const Planes& to) {
    launch(stream_, look_up_cells, cells_in(to), same_bits<LookupTable>(layer.table),
           network_.tensors[index + 1].channels, input.sources[0], to);
  }

 private:
  Stream& stream_;
  const network::Network& network_;
  const DeviceWeights& weights_;
  std::vector<DeviceBuffer> filters_;
};

StageResult infer(const StepContext& context) {
  const Step& step = context.step;
  const network::Inference inference = inference_of(step);
  DeviceImagePtr maps = context.stream.allocate(step.shape);
  Engine engine(context.stream, *step.model);
  run_in_patches(inference, inference.patch_side(kPatchBytes),
                 Samples::of(context.input.buffer.as<void>(), step.input_shape(), step.origin),
                 Samples::of(maps->buffer.as<void>(), step.shape, step.origin), engine);
  return {std::move(maps)};
}

Scratch infer_scratch(const Step& step) {
  const network::Inference inference = inference_of(step);
  return {inference.scratch_bytes(inference.patch_side(kPatchBytes))};
}

}  // namespace

std::vector<StepEntry> steps_in_learning() {
  return {{"infer", infer, Fuses::kNone, infer_scratch}};
}

}  // namespace cytomill::gpu

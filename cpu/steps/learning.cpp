// infer. Each layer's work is divided among the threads.

#include "pipeline/steps/learning.h"

#include <algorithm>
#include <vector>

#include "cpu/network/convolution.h"
#include "cpu/runtime/step_table.h"

namespace cytomill::cpu {
namespace {

using network::Cell;
using network::LayerInput;
using network::Planes;
using network::Samples;

constexpr double kPatchBytes = 128 << 20;

// Adds `count` of the source's pixels, times a weight, to three sums for each.
void add_row(const Samples from, const std::uint8_t* pixels, int count, std::uint16_t weight,
             std::uint32_t* sums) {
  if (from.pitch == 3) {
    for (int i = 0; i < 3 * count; ++i) sums[i] += weight * pixels[i];
    return;
  }
  for (int i = 0; i < from.channels; ++i) {
    for (int x = 0; x < count; ++x) sums[3 * x + i] += weight * pixels[x * from.pitch + i];
  }
}

// Gives the sums of network::resample_pixel, by adding up each column first.
void resample_rows(const Samples& from, const network::Filter filter, const Rect& area,
                   const Samples to) {
  const int taps = filter.across.taps;
  const int left = *filter.across[area.left];
  const int width = *filter.across[area.right - 1] + taps - left;
  // Columns outside `from` repeat its edge.
  const int first = std::clamp(from.left - left, 0, width - 1);
  const int end = std::clamp(from.left + from.width - left, first + 1, width);
  std::vector<std::uint32_t> columns(3 * static_cast<std::size_t>(width));
  const auto column = [&](int x) { return &columns[3 * static_cast<std::size_t>(x)]; };
  for (int y = area.top; y < area.bottom; ++y) {
    cancellation_point(std::int64_t{width} * filter.down.taps + area.width());
    std::ranges::fill(columns, 0);
    const std::int32_t* down = filter.down[y];
    for (int row = 0; row < filter.down.taps; ++row) {
      add_row(from, from.at(left + first, down[0] + row), end - first,
              static_cast<std::uint16_t>(down[1 + row]), column(first));
    }
    for (int x = 0; x < first; ++x) std::copy_n(column(first), 3, column(x));
    for (int x = end; x < width; ++x) std::copy_n(column(end - 1), 3, column(x));
    std::uint8_t* pixel = to.at(area.left, y);
    for (int x = area.left; x < area.right; ++x, pixel += to.pitch) {
      const std::int32_t* across = filter.across[x];
      const std::uint32_t* terms = column(across[0] - left);
      std::uint32_t sums[3] = {};
      for (int tap = 0; tap < taps; ++tap) {
        for (int i = 0; i < 3; ++i) sums[i] += across[1 + tap] * terms[3 * tap + i];
      }
      to.store(pixel, sums);
    }
  }
}

class Engine {
 public:
  Engine(Workspace& workspace, const network::Model& model)
      : workspace_(workspace),
        network_(model.network),
        weights_(workspace.convolver().weights_of(model)) {}

  Buffer<Cell> allocate(std::size_t cells) { return {workspace_, cells}; }
  static Cell* cells_of(const Buffer<Cell>& buffer) { return buffer.data(); }
  static network::Filter prepare(const network::FilterTable& table) { return table.filter(); }

  void resample(const Samples& from, const network::Filter& filter, const Rect& area,
                const Samples& to) {
    const std::int64_t work = area.pixels() * filter.across.taps * filter.down.taps;
    workspace_.for_each(workspace_.bands(area.height(), work), [&](Band band) {
      const Rect own{area.left, area.top + band.first, area.right, area.top + band.end};
      resample_rows(from, filter, own, to);
    });
  }

  void apply(std::size_t index, const network::Convolution& layer, const LayerInput& input,
             const Planes& to) {
    workspace_.convolver().convolve(workspace_, layer, weights_[index], input, to);
  }

  void apply(std::size_t, network::MaxPool, const LayerInput& input, const Planes& to) {
    for_each_row(to, [&](int block, int y, Cell* row, int width) {
      const Cell* upper = &input.sources[0].at(block, 2 * to.left, 2 * y);
      const Cell* lower = &input.sources[0].at(block, 2 * to.left, 2 * y + 1);
      for (int x = 0; x < width; ++x) {
        const Cell square[] = {upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]};
        Cell highest = square[0];
        for (const Cell& cell : square) {
          for (int i = 0; i < network::kBlock; ++i)
            highest.channels[i] = greater(highest.channels[i], cell.channels[i]);
        }
        row[x] = highest;
      }
    });
  }

  void apply(std::size_t index, const network::Lookup& layer, const LayerInput& input,
             const Planes& to) {
    const int channels = std::min(network_.tensors[index + 1].channels, network::kBlock);
    for_each_row(to, [&, channels](int block, int y, Cell* row, int width) {
      std::copy_n(&input.sources[0].at(block, to.left, y), width, row);
      for (int i = 0; i < channels; ++i) {
        for (Cell& cell : std::span(row, width)) cell.channels[i] = layer.table[cell.channels[i]];
      }
    });
  }

 private:
  template <class Work>
  void for_each_row(const Planes& planes, const Work& work) {
    const Shape rows{Type::kU8, 4 * planes.width, planes.blocks * planes.height};
    workspace_.for_each_row(rows, [&](int row) {
      const int block = row / planes.height;
      const int y = planes.top + row % planes.height;
      work(block, y, &planes.at(block, planes.left, y), planes.width);
    });
  }

  Workspace& workspace_;
  const network::Network& network_;
  const std::vector<PackedLayer>& weights_;
};

Outcome infer(const StepContext& context) {
  const Step& step = context.step;
  const network::Inference inference = inference_of(step);
  Image maps = context.workspace().image(step.shape);
  Engine engine(context.workspace(), *step.model);
  run_in_patches(inference, inference.patch_side(kPatchBytes),
                 Samples::of(context.image().data(), step.input_shape(), step.origin),
                 Samples::of(maps.data(), step.shape, step.origin), engine);
  return {std::move(maps)};
}

// Even a small image keeps many threads busy, so their tiles count as shared memory.
BandScratch infer_scratch(const Step& step) {
  constexpr double kMostThreads = 64;
  const network::Inference inference = inference_of(step);
  const double tiles =
      std::min(kMostThreads, static_cast<double>(inference.domain().pixels()) / 512 + 1);
  return {inference.scratch_bytes(inference.patch_side(kPatchBytes)) +
          tiles * Convolver::tile_bytes(inference.network) + 12.0 * inference.domain().width()};
}

}  // namespace

std::vector<StepEntry> steps_in_learning() {
  return {{"infer", infer, Reads::kWholeImage, infer_scratch}};
}

}  // namespace cytomill::cpu

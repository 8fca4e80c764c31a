#pragma once

// Runs a network over an image in patches, so that its memory is bounded. Each layer computes just
// the rectangle that later ones read, so the size of the patches changes no result.

#include <cstddef>
#include <optional>
#include <vector>

#include "core/image/rect.h"
#include "network/activations.h"
#include "network/network.h"
#include "network/resampling.h"

namespace cytomill::network {

// By tensor: the pixels that it takes to make those `maps`, or none if the tensor is not needed.
// Layers read padding outside `domain`, whose sides are multiples of the stride.
std::vector<Rect> areas_for(const Network& network, const Rect& maps, const Rect& domain);

// The most memory that the tensors take at once, for maps of that size anywhere in `domain`.
double peak_bytes(const Network& network, int width, int height, const Rect& domain);

// One run of a network: where it lies, and at what scale.
struct Inference {
  const Network& network;
  int network_pixel;  // The width of the network's pixels, in the units of kImagePixel.
  Rect window;        // The image, or the tile of a larger one.

  // The window in the network's pixels, widened to multiples of its stride. The window's edge
  // pixels are repeated to fill that.
  [[nodiscard]] Rect domain() const;
  // How many of the image's pixels away an input can still change a result.
  [[nodiscard]] int halo() const;
  // The side of the largest patches, in the network's pixels, that suit that much memory.
  [[nodiscard]] int patch_side(double wanted_bytes) const;
  // The memory that run_in_patches() takes with that side.
  [[nodiscard]] double scratch_bytes(int side) const;
  // Divides the window evenly, into parts that each read no more than side x side of the maps.
  [[nodiscard]] std::vector<Rect> parts(int side) const;
};

// An Engine is a back end's part of the work. It has these members:
//
//   Buffer allocate(cell_count)                      memory, which cells_of(buffer) points to
//   Filter prepare(table)                            a filter that lasts as long as the engine
//   void resample(from, filter, area, to)            makes the pixels of `to` in `area`
//   void apply(layer_index, operation, input, to)    for each kind of layer
template <class Engine>
void run_patch(const Network& network, const std::vector<Rect>& areas, Engine& engine,
               const auto& read_image, const auto& write_maps) {
  std::vector<std::optional<decltype(engine.allocate(0))>> buffers(areas.size());
  std::vector<Planes> tensors(areas.size());
  const auto make = [&](std::size_t tensor) -> const Planes& {
    const Rect& area = areas[tensor];
    const int blocks = network.tensors[tensor].blocks();
    Cell* cells = engine.cells_of(buffers[tensor].emplace(engine.allocate(area.pixels() * blocks)));
    return tensors[tensor] = {cells, area.left, area.top, area.width(), area.height(), blocks};
  };
  read_image(Samples::of(make(0), network.input_channels()), areas.front());
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    if (areas[i + 1].is_empty()) continue;
    const Layer& layer = network.layers[i];
    LayerInput input{};
    for (std::size_t place = 0; place < layer.sources.size(); ++place) {
      input.sources[place] = tensors[layer.sources[place].tensor];
      input.doublings[place] = layer.sources[place].doublings;
      input.blocks += input.sources[place].blocks;
    }
    std::visit([&](const auto& operation) { engine.apply(i, operation, input, make(i + 1)); },
               layer.operation);
    for (const int tensor : network.last_uses[i]) buffers[tensor].reset();
  }
  write_maps(Samples::of(tensors[network.output], network.maps()));
}

// Makes `result`, which covers the same window as `image`.
template <class Engine>
void run_in_patches(const Inference& inference, int side, const Samples& image,
                    const Samples& result, Engine& engine) {
  const Rect domain = inference.domain();
  const FilterTable inward(kImagePixel, inference.network_pixel, domain);
  const FilterTable outward(inference.network_pixel, kImagePixel, inference.window);
  const Filter to_network = engine.prepare(inward);
  const Filter to_image = engine.prepare(outward);
  for (const Rect& part : inference.parts(side)) {
    run_patch(
        inference.network,
        areas_for(inference.network, outward.sources_of(part).within(domain), domain), engine,
        [&](const Samples& input, const Rect& area) {
          engine.resample(image, to_network, area, input);
        },
        [&](const Samples& maps) { engine.resample(maps, to_image, part, result); });
  }
}

}  // namespace cytomill::network

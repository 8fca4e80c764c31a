#include "network/patches.h"

#include <algorithm>
#include <cstdint>

namespace cytomill::network {
namespace {

// Resampling the maps reads this many of their pixels beyond those under a part, at the most.
int resampling_margin(int network_pixel) {
  return divide_up(kImagePixel, network_pixel) + 3;
}

// The pixels that cover `area` once sides have been halved that many times.
Rect halved(const Rect& area, int times) {
  return {area.left >> times, area.top >> times, ((area.right - 1) >> times) + 1,
          ((area.bottom - 1) >> times) + 1};
}

Rect read_by(const Layer& layer, const Rect& result) {
  if (const auto* convolution = std::get_if<Convolution>(&layer.operation))
    return result.grown(convolution->side / 2);
  if (std::holds_alternative<Lookup>(layer.operation)) return result;
  return {2 * result.left, 2 * result.top, 2 * result.right, 2 * result.bottom};
}

}  // namespace

std::vector<Rect> areas_for(const Network& network, const Rect& maps, const Rect& domain) {
  std::vector<Rect> areas(network.tensors.size());
  areas[network.output] = maps;
  for (std::size_t i = network.layers.size(); i-- > 0;) {
    if (areas[i + 1].is_empty()) continue;
    const Rect read = read_by(network.layers[i], areas[i + 1]);
    for (const auto& [tensor, doublings] : network.layers[i].sources) {
      const Rect whole = halved(domain, network.tensors[tensor].level);
      areas[tensor] = areas[tensor].with(halved(read, doublings).within(whole));
    }
  }
  return areas;
}

double peak_bytes(const Network& network, int width, int height, const Rect& domain) {
  const auto bytes_of = [&](int index) {
    const Tensor& tensor = network.tensors[index];
    const auto length = [&](int maps, int whole) {
      return std::min(whole >> tensor.level, ((maps + 2 * network.reach) >> tensor.level) + 2);
    };
    return 1.0 * length(width, domain.width()) * length(height, domain.height()) * tensor.blocks() *
           sizeof(Cell);
  };
  double live = bytes_of(0);
  double peak = live;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    live += bytes_of(static_cast<int>(i) + 1);
    peak = std::max(peak, live);
    for (const int tensor : network.last_uses[i]) live -= bytes_of(tensor);
  }
  return peak;
}

Rect Inference::domain() const {
  const std::int64_t coarsest = std::int64_t{network_pixel} * network.stride;
  const auto start = [&](std::int64_t at) {
    return static_cast<int>(at * kImagePixel / coarsest * network.stride);
  };
  const auto end = [&](std::int64_t at) {
    return static_cast<int>(divide_up(at * kImagePixel, coarsest) * network.stride);
  };
  return {start(window.left), start(window.top), end(window.right), end(window.bottom)};
}

int Inference::halo() const {
  return divide_up((network.reach + 2) * network_pixel, kImagePixel) + 2;
}

int Inference::patch_side(double wanted_bytes) const {
  constexpr int kLeastSide = 64;
  int side = 4096;
  while (side > std::max(kLeastSide, 2 * network.reach) &&
         peak_bytes(network, side, side, domain()) > wanted_bytes) {
    side -= side / 8;
  }
  return side;
}

double Inference::scratch_bytes(int side) const {
  return peak_bytes(network, side, side, domain()) +
         FilterTable::most_bytes(kImagePixel, network_pixel, domain()) +
         FilterTable::most_bytes(network_pixel, kImagePixel, window);
}

std::vector<Rect> Inference::parts(int side) const {
  const int longest =
      std::max((side - resampling_margin(network_pixel)) * network_pixel / kImagePixel, 1);
  const int columns = divide_up(window.width(), longest);
  const int rows = divide_up(window.height(), longest);
  const auto cut = [](int start, std::int64_t length, int index, int count) {
    return start + static_cast<int>(length * index / count);
  };
  std::vector<Rect> result;
  result.reserve(static_cast<std::size_t>(rows) * columns);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      result.push_back({cut(window.left, window.width(), column, columns),
                        cut(window.top, window.height(), row, rows),
                        cut(window.left, window.width(), column + 1, columns),
                        cut(window.top, window.height(), row + 1, rows)});
    }
  }
  return result;
}

}  // namespace cytomill::network

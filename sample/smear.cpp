#include "sample/smear.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <vector>

namespace cytomill {
namespace {

// How much of the red, green and blue light a stain absorbs, for each unit of thickness.
using Stain = std::array<double, 3>;
constexpr Stain kMethyleneBlue = {1.0, 0.55, 0.16};
constexpr Stain kCarbolFuchsin = {0.14, 1.0, 0.42};
constexpr double kFullTurn = 2 * std::numbers::pi;

struct Spot {
  double x;
  double y;
};

class Slide {
 public:
  Slide(int width, int height)
      : width_(width), height_(height), density_(static_cast<std::size_t>(width) * height) {}

  void add_haze() {
    scatter(30, [&](Spot at) { add_stroke({at}, between(60, 160), 150, kMethyleneBlue, 0.05); });
  }

  void add_strands() {
    scatter(7, [&](Spot at) {
      add_stroke(wander(at, 40, 9, 0.16), between(2, 5), 9, kMethyleneBlue, between(0.1, 0.2));
    });
  }

  // White cells, with lobed nuclei.
  void add_cells() {
    scatter(11, [&](Spot at) {
      add_stroke(wander(at, 2, 9, 0), between(30, 42), 7, kMethyleneBlue, 0.34);
      add_stroke(wander({at.x + between(-8, 8), at.y + between(-8, 8)}, 3, 9, 1.6), between(9, 13),
                 4, kMethyleneBlue, between(0.6, 0.9));
    });
    scatter(30, [&](Spot at) {
      add_stroke({at}, between(2, 4), 3, kMethyleneBlue, between(0.2, 0.6));
    });
  }

  void add_bacilli() {
    scatter(12, [&](Spot at) {
      add_stroke(wander(at, 7, between(5.5, 9), 0.14), 4, 4, kCarbolFuchsin, between(0.7, 1.0));
    });
  }

  // Through a lens that darkens towards the corners, onto a slightly noisy sensor.
  Image photograph() {
    constexpr std::array kLamp = {236.0, 234.0, 238.0};
    Image image({Type::kU8, width_, height_, 3});
    for (int y = 0; y < height_; ++y) {
      for (int x = 0; x < width_; ++x) {
        const double off_axis = std::hypot(1.0 * x / width_ - 0.5, 1.0 * y / height_ - 0.5);
        const double grain = between(-3, 3);
        for (int channel = 0; channel < 3; ++channel) {
          const double light = kLamp[channel] * (1 - 0.3 * off_axis * off_axis) *
                               std::exp(-density_at(x, y)[channel]);
          image.row<std::uint8_t>(y)[3 * x + channel] =
              static_cast<std::uint8_t>(std::clamp(light + grain, 0.0, 255.0));
        }
      }
    }
    return image;
  }

 private:
  // The standard fixes the engine's numbers, but not what a distribution makes of them.
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(random_()) / std::mt19937::max();
  }

  Stain& density_at(int x, int y) { return density_[static_cast<std::size_t>(y) * width_ + x]; }

  template <class Draw>
  void scatter(double per_megapixel, const Draw& draw) {
    const long count = std::lround(std::ceil(per_megapixel * width_ * height_ / 1e6));
    for (long i = 0; i < count; ++i) draw(Spot{between(0, width_), between(0, height_)});
  }

  std::vector<Spot> wander(Spot from, int points, double step, double sharpest_turn) {
    std::vector<Spot> path = {from};
    double heading = between(0, kFullTurn);
    while (std::ssize(path) < points) {
      heading += between(-sharpest_turn, sharpest_turn);
      path.push_back(
          {path.back().x + step * std::cos(heading), path.back().y + step * std::sin(heading)});
    }
    return path;
  }

  static double distance_to(const std::vector<Spot>& path, Spot at) {
    double nearest = std::hypot(at.x - path[0].x, at.y - path[0].y);
    for (std::size_t i = 1; i < path.size(); ++i) {
      const Spot along = {path[i].x - path[i - 1].x, path[i].y - path[i - 1].y};
      const Spot offset = {at.x - path[i - 1].x, at.y - path[i - 1].y};
      const double part = std::clamp(
          (offset.x * along.x + offset.y * along.y) / (along.x * along.x + along.y * along.y), 0.0,
          1.0);
      nearest = std::min(nearest, std::hypot(offset.x - part * along.x, offset.y - part * along.y));
    }
    return nearest;
  }

  // Stains everything within `radius` of the path, fading out over `softness` pixels.
  void add_stroke(const std::vector<Spot>& path, double radius, double softness, const Stain& stain,
                  double thickness) {
    const double reach = radius + softness / 2;
    const auto [left, right] = std::ranges::minmax(path, {}, &Spot::x);
    const auto [top, bottom] = std::ranges::minmax(path, {}, &Spot::y);
    for (int y = std::max(0, static_cast<int>(top.y - reach)); y < height_ && y <= bottom.y + reach;
         ++y) {
      for (int x = std::max(0, static_cast<int>(left.x - reach));
           x < width_ && x <= right.x + reach; ++x) {
        const double inside =
            std::clamp((reach - distance_to(path, {1.0 * x, 1.0 * y})) / softness, 0.0, 1.0);
        const double cover = inside * inside * (3 - 2 * inside);
        for (int channel = 0; channel < 3; ++channel) {
          density_at(x, y)[channel] += cover * thickness * stain[channel];
        }
      }
    }
  }

  int width_;
  int height_;
  std::vector<Stain> density_;
  std::mt19937 random_{1882};
};

}  // namespace

Image draw_smear(int width, int height) {
  Slide slide(width, height);
  slide.add_haze();
  slide.add_strands();
  slide.add_cells();
  slide.add_bacilli();
  return slide.photograph();
}

}  // namespace cytomill

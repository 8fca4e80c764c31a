#include "pipeline/steps/edges.h"

#include <algorithm>
#include <vector>

#include "core/base/cancellation.h"
#include "core/image/orientation.h"
#include "core/math/canny.h"
#include "core/math/pixel.h"
#include "cpu_reference/step_table.h"
#include "pipeline/steps/partials.h"

namespace cytomill::reference {
namespace {

// Sobel's slope at every pixel, with the replicated border.
template <class Sample, class G = Gradient<Sample>>
class Slopes {
 public:
  Slopes(const Image& image, bool l1) : width_(image.width()), height_(image.height()) {
    slopes_.reserve(image.shape().pixels());
    for (int y = 0; y < height_; ++y) {
      cancellation_point(width_);
      for (int x = 0; x < width_; ++x) {
        const auto row = [&](int offset) {
          const auto* samples = image.row<Sample>(replicate(y + offset, height_));
          return sobel_row<G>(samples[replicate(x - 1, width_)], samples[x],
                              samples[replicate(x + 1, width_)]);
        };
        slopes_.push_back(sobel_slope(row(-1), row(0), row(1), l1));
      }
    }
  }

  [[nodiscard]] double largest_in(const Rect& area) const {
    G largest = 0;
    for (int y = area.top; y < area.bottom; ++y) {
      for (int x = area.left; x < area.right; ++x) largest = std::max(largest, at(x, y).strength);
    }
    return static_cast<double>(largest);
  }

  [[nodiscard]] G strength(int x, int y) const {
    return x < 0 || y < 0 || x >= width_ || y >= height_ ? 0 : at(x, y).strength;
  }

  [[nodiscard]] bool is_ridge_at(int x, int y) const {
    const Direction direction = at(x, y).direction;
    const int dx = step_x(direction);
    const int dy = step_y(direction);
    return is_ridge(strength(x - dx, y - dy), strength(x, y), strength(x + dx, y + dy), direction);
  }

 private:
  [[nodiscard]] const Slope<G>& at(int x, int y) const {
    return slopes_[static_cast<std::size_t>(y) * width_ + x];
  }

  int width_;
  int height_;
  std::vector<Slope<G>> slopes_;
};

// The candidates that are 8-connected to one of `pending`.
Image hysteresis(const Image& candidates, std::vector<Point> pending) {
  Image edges = Image::zeros(candidates.shape());
  for (const Point strong : pending) edges.set(strong.x, strong.y);
  while (!pending.empty()) {
    cancellation_point();
    const Point from = pending.back();
    pending.pop_back();
    for (int y = std::max(from.y - 1, 0); y <= std::min(from.y + 1, edges.height() - 1); ++y) {
      for (int x = std::max(from.x - 1, 0); x <= std::min(from.x + 1, edges.width() - 1); ++x) {
        if (!candidates.is_set(x, y) || edges.is_set(x, y)) continue;
        edges.set(x, y);
        pending.push_back({x, y});
      }
    }
  }
  return edges;
}

template <class Sample, class G = Gradient<Sample>>
Outcome canny_of(const Image& image, const CannySettings& settings) {
  const Slopes<Sample> slopes(image, settings.l1);
  const auto thresholds = canny_thresholds(settings, slopes.largest_in(Rect::of(image.shape())));
  const G low = strength_limit<G>(thresholds.low, settings.l1);
  const G high = strength_limit<G>(thresholds.high, settings.l1);

  Image candidates = Image::zeros(image.shape().plane(Type::kMask));
  std::vector<Point> strong;
  for (int y = 0; y < image.height(); ++y) {
    cancellation_point(image.width());
    for (int x = 0; x < image.width(); ++x) {
      if (slopes.strength(x, y) <= low || !slopes.is_ridge_at(x, y)) continue;
      candidates.set(x, y);
      if (slopes.strength(x, y) > high) strong.push_back({x, y});
    }
  }
  return {hysteresis(candidates, std::move(strong)),
          {{"low", thresholds.low}, {"high", thresholds.high}}};
}

Outcome edge_filter(const StepContext& context) {
  return {apply_stencil(context.input(),
                        edge_stencil(context.step.spec->name, context.step.arguments))};
}

Outcome canny(const StepContext& context) {
  return with_sample_type(context.input().type(), [&]<class Sample>(Sample) {
    return canny_of<Sample>(context.input(), canny_settings(context.step.arguments));
  });
}

Outcome steepest_slope(const StepContext& context) {
  return with_sample_type(context.input().type(), [&]<class Sample>(Sample) -> Outcome {
    const Slopes<Sample> slopes(context.input(), canny_settings(context.step.arguments).l1);
    return {Partial(slopes.largest_in(counted_area(context.step)))};
  });
}

Outcome flood(const StepContext& context) {
  const Image& mask = context.input();
  std::vector<Point> seeds;
  for_each_point(mask.shape(), [&](Point p) {
    const bool is_on_rim =
        p.x == 0 || p.y == 0 || p.x == mask.width() - 1 || p.y == mask.height() - 1;
    const bool is_seed = context.other() != nullptr ? context.other()->is_set(p.x, p.y) : is_on_rim;
    if (is_seed && mask.is_set(p.x, p.y)) seeds.push_back(p);
  });
  return {hysteresis(mask, std::move(seeds))};
}

Scratch flood_scratch(const Step& step) {
  return {kUnvisitedBytes * pixels_of(step)};
}

// Two masks, every pixel's slope, and a list of the pixels on ridges.
Scratch canny_scratch(const Step& step) {
  constexpr double kRidgeShare = 0.75;
  const double slope_bytes = step.input_shape().type == Type::kU8 ? 8 : 16;
  return {2 * static_cast<double>(step.shape.bytes()) +
          (slope_bytes + kRidgeShare * kUnvisitedBytes) * pixels_of(step)};
}

}  // namespace

std::vector<StepEntry> steps_in_edges() {
  return {{"laplacian", edge_filter},      {"roberts", edge_filter},
          {"sobel", edge_filter},          {"prewitt", edge_filter},
          {"canny", canny, canny_scratch}, {"steepest_slope", steepest_slope, canny_scratch},
          {"flood", flood, flood_scratch}};
}

}  // namespace cytomill::reference

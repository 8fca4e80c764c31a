#include "pipeline/steps/edges.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#include "core/base/cancellation.h"
#include "cpu/kernels/masks.h"
#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/stencils.h"
#include "pipeline/steps/partials.h"

namespace cytomill::cpu {
namespace {

// Sobel's slopes in the last three rows. Strengths are 0 outside the image.
class SlopeRows {
 public:
  SlopeRows(const LazyImage& input, bool l1)
      : window_(input, 1, 1, Border::kReplicate),
        shape_(input.shape),
        l1_(l1),
        strength_bytes_(with_sample_type(
            shape_.type, []<class Sample>(Sample) { return sizeof(Gradient<Sample>); })),
        pitch_(round_up(shape_.width * strength_bytes_, kHalo) + kHalo),
        strengths_(*input.workspace, kHalo + 3 * pitch_),
        directions_(*input.workspace, std::size_t{3} * shape_.width) {
    std::ranges::fill(strengths_, std::byte{0});
  }

  // Rows come in order, and may lie just outside the image.
  void find(int y) {
    if (y < 0 || y >= shape_.height) {
      std::memset(strengths(y), 0, shape_.width * strength_bytes_);
      return;
    }
    window_.centre_on(y);
    simd::stencils().find_slopes(shape_, {window_[y - 1], window_[y], window_[y + 1]}, l1_,
                                 strengths(y), directions(y));
  }

  [[nodiscard]] void* strengths(int y, int x = 0) const {
    return &strengths_[kHalo + slot(y) * pitch_ + x * strength_bytes_];
  }
  [[nodiscard]] Direction* directions(int y) const { return &directions_[slot(y) * shape_.width]; }

 private:
  static constexpr std::size_t kHalo = BlockPool::kAlignment;

  static std::size_t slot(int y) { return (y + 1) % 3; }

  RowWindow window_;
  Shape shape_;
  bool l1_;
  std::size_t strength_bytes_;
  std::size_t pitch_;
  Buffer<std::byte> strengths_;
  Buffer<Direction> directions_;
};

double largest_strength(const LazyImage& input, bool l1, const Rect& area) {
  const std::vector<Band> bands = input.bands(1);
  std::vector<double> largest(bands.size());
  input.workspace->for_each(bands, [&](Band band) {
    SlopeRows slopes(input, l1);
    double own = 0;
    for (int y = band.first; y < band.end; ++y) {
      cancellation_point(input.shape.width);
      slopes.find(y);
      if (y < area.top || y >= area.bottom) continue;
      own = std::max(own, simd::stencils().largest_strength(area.shape(input.shape),
                                                            slopes.strengths(y, area.left)));
    }
    largest[band.index] = own;
  });
  return std::ranges::max(largest);
}

LazyOutcome edge_filter(const StepContext& context) {
  return {
      apply_stencil(context.input, edge_stencil(context.step.spec->name, context.step.arguments))};
}

Outcome canny(const StepContext& context) {
  Workspace& workspace = context.workspace();
  const CannySettings settings = canny_settings(context.step.arguments);
  const LazyImage input = settings.high_is_ratio ? stored(context.input) : context.input;
  const CannyThresholds thresholds = canny_thresholds(
      settings, settings.high_is_ratio
                    ? largest_strength(input, settings.l1, counted_area(context.step))
                    : 0);

  Image candidates = workspace.image(context.step.shape);
  Image edges = workspace.zeros(context.step.shape);
  workspace.for_each(input.bands(2), [&](Band band) {
    SlopeRows slopes(input, settings.l1);
    slopes.find(band.first - 1);
    slopes.find(band.first);
    for (int y = band.first; y < band.end; ++y) {
      cancellation_point(input.shape.width);
      slopes.find(y + 1);
      simd::stencils().find_ridges(
          input.shape, {slopes.strengths(y - 1), slopes.strengths(y), slopes.strengths(y + 1)},
          slopes.directions(y), thresholds, settings.l1, candidates.row<Word>(y),
          edges.row<Word>(y));
    }
  });
  spread(workspace, candidates, 8, edges);
  return {std::move(edges), {{"low", thresholds.low}, {"high", thresholds.high}}};
}

Outcome steepest_slope(const StepContext& context) {
  return {Partial(largest_strength(context.input, canny_settings(context.step.arguments).l1,
                                   counted_area(context.step)))};
}

Image rim_of(Workspace& workspace, const Shape& size) {
  Image rim = workspace.zeros(size);
  for (const int y : {0, size.height - 1}) set_stretch(rim, y, 0, size.width);
  for (int y = 0; y < size.height; ++y) {
    for (const int x : {0, size.width - 1}) rim.set(x, y);
  }
  return rim;
}

Outcome flood(const StepContext& context) {
  Workspace& workspace = context.workspace();
  const Image& mask = context.image();
  const auto seeds_in = [&](const Image& seeds) {
    return combine_masks(workspace, mask, seeds, std::bit_and());
  };
  Image reached = context.other() != nullptr ? seeds_in(*context.other())
                                             : seeds_in(rim_of(workspace, mask.shape()));
  spread(workspace, mask, 8, reached);
  return {std::move(reached)};
}

BandScratch flood_scratch(const Step& step) {
  return {bytes_of(step) + kSpreadBytes * pixels_of(step)};
}

BandScratch canny_scratch(const Step& step) {
  // A threshold that is a ratio takes two passes, so the input is then stored.
  const double stored = step.arguments.is_auto("high") ? bytes_of(step) : 0;
  return {2 * static_cast<double>(step.shape.bytes()) + stored + kSpreadBytes * pixels_of(step),
          ring_of(step.input_shape(), 3)};
}

}  // namespace

std::vector<StepEntry> steps_in_edges() {
  return {{"laplacian", edge_filter, Reads::kRowsOnce, stencil_scratch},
          {"roberts", edge_filter, Reads::kRowsOnce, stencil_scratch},
          {"sobel", edge_filter, Reads::kRowsOnce, stencil_scratch},
          {"prewitt", edge_filter, Reads::kRowsOnce, stencil_scratch},
          {"canny", canny, Reads::kRowsOnce, canny_scratch},
          {"steepest_slope", steepest_slope, Reads::kRowsOnce, stencil_scratch},
          {"flood", flood, Reads::kWholeImage, flood_scratch}};
}

}  // namespace cytomill::cpu

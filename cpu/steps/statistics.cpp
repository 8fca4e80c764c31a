#include "pipeline/steps/statistics.h"

#include <vector>

#include "cpu/runs/sums.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/objects.h"

namespace cytomill::cpu {
namespace {

// A sum takes a few additions for each row or thousand samples, so it needs no carry.
void add_samples(const LazyImage& image, Moments& moments) {
  const Shape& shape = image.shape;
  const std::vector<Band> bands = image.bands();
  std::vector<Moments> parts(bands.size());
  image.workspace->for_each(bands, [&](Band band) {
    RowReader rows(image);
    Moments own{};
    for (int y = band.first; y < band.end; ++y) {
      simd::objects().add_moments(shape.type, rows.row(y), shape.width * shape.channels, own);
    }
    parts[band.index] = own;
  });
  for (const Moments& part : parts) join(part, moments);
}

Outcome statistics(const StepContext& context) {
  using Kind = Stencil::Kind;
  Totals totals{};
  if (measures_sharpness(context.step)) {
    add_samples(apply_stencil(context.input, {Kind::kLaplacian4, true}), totals[0]);
    add_samples(apply_stencil(context.input, {Kind::kSlopeX, true, 2}), totals[1]);
    add_samples(apply_stencil(context.input, {Kind::kSlopeY, true, 2}), totals[1]);
  } else {
    add_samples(context.input, totals[0]);
  }
  return reference::statistics_outcome(context.step, totals);
}

}  // namespace

std::vector<StepEntry> steps_in_statistics() {
  return {{"stats", statistics, Reads::kRowsOnce},
          {"focus", statistics, Reads::kWholeImage, stencil_scratch}};
}

}  // namespace cytomill::cpu

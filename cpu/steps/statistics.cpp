#include "pipeline/steps/statistics.h"

#include <vector>

#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/objects.h"
#include "cpu/simd/stencils.h"
#include "pipeline/steps/partials.h"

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

// Whole numbers need no slices, so all three operators are summed as they are computed.
void add_integer_sharpness(const LazyImage& image, Totals& totals) {
  const std::vector<Band> bands = image.bands(1);
  std::vector<Totals> parts(bands.size());
  image.workspace->for_each(bands, [&](Band band) {
    RowWindow window(image, 1, 1, Border::kReflect);
    Totals own{};
    for (int y = band.first; y < band.end; ++y) {
      cancellation_point(image.shape.width);
      window.centre_on(y);
      simd::stencils().add_sharpness(image.shape, {window[y - 1], window[y], window[y + 1]}, own);
    }
    parts[band.index] = own;
  });
  for (const Totals& part : parts) {
    for (std::size_t i = 0; i < totals.size(); ++i) join(part[i], totals[i]);
  }
}

Outcome statistics(const StepContext& context) {
  using Kind = Stencil::Kind;
  Totals totals{};
  if (!measures_sharpness(context.step)) {
    add_samples(context.input, totals[0]);
  } else if (context.input.shape.type != Type::kF32) {
    add_integer_sharpness(context.input, totals);
  } else {
    add_samples(apply_stencil(context.input, {Kind::kLaplacian4, true}), totals[0]);
    add_samples(apply_stencil(context.input, {Kind::kSlopeX, true, 2}), totals[1]);
    add_samples(apply_stencil(context.input, {Kind::kSlopeY, true, 2}), totals[1]);
  }
  return reference::statistics_outcome(context.step, totals);
}

Outcome sum_samples(const StepContext& context) {
  Moments moments{};
  add_samples(context.input, moments);
  return {Partial(moments)};
}

Outcome count_bins(const StepContext& context) {
  return {Partial(count_in_bins(context.input, context.step.partial->bins))};
}

BandScratch counts_scratch(const Step& step) {
  return histogram_scratch(step.input_shape());
}

}  // namespace

std::vector<StepEntry> steps_in_statistics() {
  return {{"stats", statistics, Reads::kRowsOnce},
          {"focus", statistics, Reads::kWholeImage, stencil_scratch},
          {"sum_samples", sum_samples, Reads::kRowsOnce},
          {"count_bins", count_bins, Reads::kRowsOnce, counts_scratch}};
}

}  // namespace cytomill::cpu

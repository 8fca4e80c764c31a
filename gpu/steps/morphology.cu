// erode, dilate, open, close and tophat. Each pass takes the kernel that is quickest for its shape
// and radius.

#include <algorithm>
#include <cstdint>

#include "gpu/kernels/filtering/swath_filters.h"
#include "gpu/kernels/filtering/tiles.cuh"
#include "gpu/runtime/step_table.h"
#include "pipeline/plan/step_cost.h"

namespace cytomill::gpu {
namespace {

template <class Sample>
struct ShapeExtreme {
  using Input = Sample;
  static constexpr Reads kReads = Reads::kEither;

  Extreme extreme;
  int radius;
  std::uint8_t half_widths[kMaxMorphologyRadius + 1];

  template <class Window>
  __device__ void operator()(const Window& at, const Strip& strip) const {
    if (extreme == Extreme::kLowest) {
      run(at, strip, [](Sample a, Sample b) { return lesser(a, b); });
    } else {
      run(at, strip, [](Sample a, Sample b) { return greater(a, b); });
    }
  }

  template <class Window, class Pick>
  __device__ void run(const Window& at, const Strip& strip, const Pick& pick) const {
    if (radius != 1) {
      run_wide(at, strip, pick);
      return;
    }
    const auto across = [&](const auto& row) {
      return pick(pick(row.left, row.right), row.centre);
    };
    const auto end = [&](const auto& row) { return half_widths[1] > 0 ? across(row) : row.centre; };
    walk_3x3<Sample>(at, [&](int row, const auto& around) {
      strip.put(row, pick(across(around.level), pick(end(around.above), end(around.below))));
    });
  }

  // The strip's pixels need nearly the same stretch of each row, so the part that all of them need
  // is read once.
  template <class Window, class Pick>
  __device__ void run_wide(const Window& at, const Strip& strip, const Pick& pick) const {
    Sample results[kStripRows];
#pragma unroll
    for (int row = 0; row < kStripRows; ++row) results[row] = at.row(row)(0);
    for (int dy = -radius; dy < kStripRows + radius; ++dy) {
      const auto samples = at.row(dy);
      const auto widen = [&](Sample value, int from, int to) {
#pragma unroll 1
        for (int dx = from + 1; dx <= to; ++dx)
          value = pick(value, pick(samples(-dx), samples(dx)));
        return value;
      };
      const int common_width = half_widths[lesser(greater(dy, kStripRows - 1 - dy), radius)];
      const Sample common = widen(samples(0), 0, common_width);
#pragma unroll
      for (int row = 0; row < kStripRows; ++row) {
        const int distance = abs(dy - row);
        if (distance > radius) continue;
        results[row] = pick(results[row], widen(common, common_width, half_widths[distance]));
      }
    }
#pragma unroll
    for (int row = 0; row < kStripRows; ++row) strip.put(row, results[row]);
  }
};

DeviceImagePtr one_pass(Stream& stream, const TilePass& pass, const Morphology& plan,
                        Extreme extreme) {
  if (plan.is_square) {
    if (DeviceImagePtr result = extreme_in_swaths(stream, pass, extreme)) return result;
    if (DeviceImagePtr result = extreme_in_tiles(stream, pass, extreme)) return result;
    if (!fits_shared_memory(pass.result, pass.result, pass.radius)) {
      return square_extreme(stream, pass, extreme);
    }
  }
  return with_sample_type(as_samples(pass.result).type, [&]<class Sample>(Sample) {
    ShapeExtreme<Sample> filter{extreme, plan.radius, {}};
    std::copy(plan.half_widths.begin(), plan.half_widths.end(), filter.half_widths);
    return run_filter(stream, pass, filter);
  });
}

StageResult morphology_filter(const StepContext& context) {
  const Morphology plan = morphology(context.step.spec->name, context.step.arguments);
  const Shape& shape = context.step.shape;
  const PointOp difference{PointOp::Kind::kSubtractFrom, shape.type,
                           static_cast<std::uint8_t>(shape.channels)};
  const PointRun after =
      plan.is_tophat ? context.after.following(difference, &context.input) : context.after;
  const double work_of_a_pass = step_work(context.step) / static_cast<double>(plan.passes.size());
  const PointRun nothing;
  DeviceImagePtr result;
  for (std::size_t i = 0; i < plan.passes.size(); ++i) {
    if (i > 0) context.stream.pace(work_of_a_pass);
    const bool is_last = i + 1 == plan.passes.size();
    result = one_pass(
        context.stream,
        {i == 0 ? context.input : *result, i == 0 ? context.before : nothing, plan.radius,
         Border::kReplicate, is_last ? shape : as_samples(shape), is_last ? after : nothing},
        plan, plan.passes[i]);
  }
  return {std::move(result)};
}

// The pass before, the input as samples, and an image on each side of a transposition.
Scratch morphology_scratch(const Step& step) {
  return {4.0 * bits_per_sample(as_samples(step.shape).type) / 8 * padded_samples_of(step)};
}

}  // namespace

DeviceImagePtr dilate_by_disk(Stream& stream, const DeviceImage& image, int radius) {
  return one_pass(stream, {image, {}, radius, Border::kReplicate, image.shape, {}},
                  disk_dilation(radius), Extreme::kHighest);
}

std::vector<StepEntry> steps_in_morphology() {
  return {{"erode", morphology_filter, Fuses::kAround, morphology_scratch},
          {"dilate", morphology_filter, Fuses::kAround, morphology_scratch},
          {"open", morphology_filter, Fuses::kAround, morphology_scratch},
          {"close", morphology_filter, Fuses::kAround, morphology_scratch},
          {"tophat", morphology_filter, Fuses::kAfter, morphology_scratch}};
}

}  // namespace cytomill::gpu

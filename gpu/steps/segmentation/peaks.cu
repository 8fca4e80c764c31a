// peaks: by comparing with a dilation for `radius`, and by Borůvka's flood on the inverted image
// for `height`.

#include <cstdint>
#include <utility>

#include "gpu/kernels/labelling/boruvka_flood.cuh"
#include "gpu/kernels/labelling/labels.h"
#include "gpu/runtime/step_table.h"

namespace cytomill::gpu {
namespace {

// The image is upside down, so a basin is a hill. One whose top stands out above even its best pass
// has a peak there, and joins the special root. Any other is a shoulder of what lies beyond that
// saddle.
struct FindPeaks {
  static constexpr int kConnectivity = 8;

  Heights depths;
  double height;
  std::uint32_t* tops;  // By basin. They start as zeros.
  MaskRows peaks;

  [[nodiscard]] __device__ static bool is_source(Point) { return false; }

  __device__ void inspect(Point p, Node basin) const { atomic_raise(tops[basin], ~depths[p]); }

  [[nodiscard]] __device__ Node spill(Point p, Node basin, Saddle saddle) const {
    if (saddle != kNoSaddle &&
        !stands_out(tops[basin], ~static_cast<std::uint32_t>(saddle >> 32), height)) {
      return static_cast<Node>(saddle);
    }
    if (~depths[p] == tops[basin]) atomic_set_bit(peaks[p.y], p.x);
    return kSpecialRoot;
  }
};

DeviceImagePtr tops_that_stand_out(const StepContext& context, const Heights& depths) {
  DeviceImagePtr peaks = context.stream.allocate_zeros(context.step.shape);
  const DeviceBuffer tops =
      context.stream.allocate_zeros((context.step.shape.pixels() + 1) * sizeof(std::uint32_t));
  boruvka_flood(context.stream, mask_of(context), depths,
                FindPeaks{depths, context.step.arguments.number("height"), tops.as<std::uint32_t>(),
                          peaks->rows<std::uint32_t>()});
  return peaks;
}

DeviceImagePtr tops_within_disk(const StepContext& context, const Heights& depths) {
  const DeviceImagePtr keys = heights_of(
      context.stream,
      *dilate_by_disk(context.stream, context.input, context.step.arguments.integer("radius")),
      true);
  const Heights least = keys->rows<const std::uint32_t>();
  const LabelView mask = mask_of(context);
  return mask_where(context.stream, context.step.shape,
                    [=] __device__(Point p) { return mask[p] != 0 && depths[p] == least[p]; });
}

void give_each_part_a_peak(Stream& stream, const Heights& depths, const DeviceImage& mask,
                           const DeviceImage& peaks) {
  // No height has this key, so a part that has a peak gets no other.
  constexpr std::uint32_t kHasPeak = ~0U;
  const DeviceImagePtr parts = label_components(stream, mask, 4);
  const LabelView part_at = parts->labels();
  const LabelView found = peaks.labels();
  const MaskRows result = peaks.rows<std::uint32_t>();
  // A checkerboard has the most parts. Room for those saves waiting for their count.
  const DeviceBuffer memory =
      stream.allocate_zeros((mask.shape.pixels() / 2 + 2) * sizeof(std::uint32_t));
  auto* tops = memory.as<std::uint32_t>();
  each_pixel(stream, mask.shape, [=] __device__(Point p) {
    if (part_at[p] != 0) atomic_raise(tops[part_at[p]], found[p] != 0 ? kHasPeak : ~depths[p]);
  });
  each_pixel(stream, mask.shape, [=] __device__(Point p) {
    if (tops[part_at[p]] == ~depths[p]) atomic_set_bit(result[p.y], p.x);
  });
}

StageResult peaks(const StepContext& context) {
  const DeviceImagePtr keys = heights_of(context.stream, context.input, true);
  const Heights depths = keys->rows<const std::uint32_t>();
  DeviceImagePtr result = context.step.arguments.has("radius")
                              ? tops_within_disk(context, depths)
                              : tops_that_stand_out(context, depths);
  // With no mask, the highest pixels are peaks already.
  if (const DeviceImage* mask = context.operand("mask")) {
    give_each_part_a_peak(context.stream, depths, *mask, *result);
  }
  return {std::move(result)};
}

}  // namespace

std::vector<StepEntry> steps_in_peaks() {
  return {// Each pixel has a height and a top, and the flood's basin, parent, saddle and place in
          // its list.
          {"peaks", peaks, Fuses::kNone, scratch_per_pixel<4 + 4 + 20>}};
}

}  // namespace cytomill::gpu

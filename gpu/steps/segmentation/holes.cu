// fill_holes and cutout, from operations on whole words of a mask.

#include <cstdint>
#include <memory>
#include <utility>

#include "gpu/kernels/for_each.cuh"
#include "gpu/kernels/labelling/hysteresis.h"
#include "gpu/runtime/step_table.h"
#include "pipeline/steps/cutout.h"

namespace cytomill::gpu {
namespace {

using Bits = std::uint32_t;

template <class Formula>
__global__ void compute_words(Grid grid, MaskRows result, Formula formula) {
  Point at{};
  if (!grid.locate(at.x, at.y)) return;
  const int pixels = clamped(result.width - 32 * at.x, 0, 32);
  result[at] = formula(at) & static_cast<Bits>((std::uint64_t{1} << pixels) - 1);
}

// `formula` gives the word at a column and row. Bits past the width are cleared afterwards.
template <class Formula>
DeviceImage from_words(Stream& stream, const Shape& shape, const Formula& formula) {
  DeviceImage result(shape, stream.allocate(shape.bytes()));
  const MaskRows rows = result.rows<Bits>();
  launch(stream, compute_words<Formula>, Grid(rows.stride, rows.height), rows, formula);
  return result;
}

// The 32 pixels from x on, which may lie outside the row.
__device__ Bits pixels_from(const MaskRows& mask, int x, int y) {
  const auto word = [&](int column) -> std::uint64_t {
    return column >= 0 && column < static_cast<int>(mask.stride) ? mask[y][column] : 0;
  };
  return static_cast<Bits>((word((x >> 5) + 1) << 32 | word(x >> 5)) >> (x & 31));
}

// As cut_out describes them.
struct MaskOperations {
  Stream& stream;

  [[nodiscard]] DeviceImage complement(const DeviceImage& a) const {
    const MaskRows u = a.rows<Bits>();
    return from_words(stream, a.shape, [u] __device__(Point at) { return ~u[at]; });
  }

  [[nodiscard]] DeviceImage both(const DeviceImage& a, const DeviceImage& b) const {
    const MaskRows u = a.rows<Bits>();
    const MaskRows v = b.rows<Bits>();
    return from_words(stream, a.shape, [u, v] __device__(Point at) { return u[at] & v[at]; });
  }

  [[nodiscard]] DeviceImage either(const DeviceImage& a, const DeviceImage& b) const {
    const MaskRows u = a.rows<Bits>();
    const MaskRows v = b.rows<Bits>();
    return from_words(stream, a.shape, [u, v] __device__(Point at) { return u[at] | v[at]; });
  }

  [[nodiscard]] DeviceImage without(const DeviceImage& a, const DeviceImage& b) const {
    return both(a, complement(b));
  }

  [[nodiscard]] DeviceImage any_within(const DeviceImage& a, int before, int after) const {
    const MaskRows narrow = a.rows<Bits>();
    const DeviceImage wider = from_words(stream, a.shape, [=] __device__(Point at) {
      Bits any = 0;
      for (int dx = -before; dx <= after; ++dx) any |= pixels_from(narrow, 32 * at.x + dx, at.y);
      return any;
    });
    const MaskRows wide = wider.rows<Bits>();
    return from_words(stream, a.shape, [=] __device__(Point at) {
      Bits any = 0;
      const int last = lesser(at.y + after, wide.height - 1);
      for (int y = greater(at.y - before, 0); y <= last; ++y) any |= wide[y][at.x];
      return any;
    });
  }

  [[nodiscard]] DeviceImage nearest(const DeviceImage& a, Point to) const {
    const LabelView pixels = a.labels();
    // The least square of a distance, and then the first pixel that has it. Both are inverted.
    const DeviceBuffer memory = stream.allocate_zeros(2 * sizeof(std::uint64_t));
    auto* best = memory.as<std::uint64_t>();
    for (int pass = 0; pass < 2; ++pass) {
      each_pixel(stream, a.shape, [=] __device__(Point p) {
        if (pixels[p] == 0) return;
        const std::int64_t dx = p.x - to.x;
        const std::int64_t dy = p.y - to.y;
        const std::uint64_t closeness = ~static_cast<std::uint64_t>(dx * dx + dy * dy);
        if (pass == 0) {
          atomic_raise(best[0], closeness);
        } else if (closeness == best[0]) {
          atomic_raise(best[1], ~std::uint64_t{pixels.rows.index_of(p)});
        }
      });
    }
    return std::move(*mask_where(
        stream, a.shape, [=] __device__(Point p) { return pixels.rows.index_of(p) == ~best[1]; }));
  }

  [[nodiscard]] DeviceImage connected(DeviceImage a, const DeviceImage& b) const {
    keep_connected(stream, a.rows<Bits>(), b.rows<Bits>());
    return a;
  }

  [[nodiscard]] DeviceImage fill_holes(const DeviceImage& a) const {
    const Point last = {a.shape.width - 1, a.shape.height - 1};
    const DeviceImage border = from_words(stream, a.shape, [last] __device__(Point at) {
      if (at.y == 0 || at.y == last.y) return ~Bits{0};
      return (at.x == 0 ? 1U : 0U) | (at.x == last.x / 32 ? 1U << last.x % 32 : 0U);
    });
    return complement(connected(complement(a), border));
  }
};

StageResult fill_holes(const StepContext& context) {
  return {std::make_unique<DeviceImage>(MaskOperations{context.stream}.fill_holes(context.input))};
}

StageResult cutout(const StepContext& context) {
  Stream& stream = context.stream;
  auto mask = std::make_unique<DeviceImage>(
      cut_out(MaskOperations{stream}, context.input, context.step.arguments));
  const MaskRows rows = mask->rows<Bits>();
  const DeviceBuffer memory = stream.allocate_zeros(sizeof(std::uint32_t));
  auto* area = memory.as<std::uint32_t>();
  each_point(stream, Grid(rows.stride, rows.height),
             [=] __device__(Point at) { atomic_add<std::uint32_t>(*area, __popc(rows[at])); });
  return {std::move(mask),
          {{context.step.value_name("area"), stream.read_back<std::uint32_t>(area)}}};
}

}  // namespace

std::vector<StepEntry> steps_in_holes() {
  return {// A few masks, and a node for each run that a word can have.
          {"fill_holes", fill_holes, Fuses::kNone, scratch_per_pixel<3>},
          {"cutout", cutout, Fuses::kNone, scratch_per_pixel<5>}};
}

}  // namespace cytomill::gpu

#include "pipeline/steps/morphology.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "cpu/kernels/masks.h"
#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/filters.h"

namespace cytomill::cpu {
namespace {

// Takes the lowest or highest across rows, and along a row of its own. A mask stays packed.
class Picker {
 public:
  Picker(const LazyImage& input, Extreme extreme, int radius)
      : shape_(input.shape),
        extreme_(extreme),
        is_mask_(shape_.type == Type::kMask),
        count_(is_mask_ ? word_count(shape_.width) : shape_.width * shape_.channels),
        rows_(*input.workspace, shape_, is_mask_ ? 4 : 2, std::min(radius, shape_.width)) {}

  // What widen() reads.
  [[nodiscard]] std::byte* own_row() const { return rows_[turn_]; }

  // `result` may be one of the three.
  void pick(const void* a, const void* b, const void* c, void* result) const {
    simd::filters().pick(shape_.type, extreme_, a, b, c, count_, result);
  }

  void copy(const void* row, void* result) const { pick(row, row, row, result); }

  // Gives each pixel the extreme within `radius` along the row. A pass joins three copies that lie
  // as far apart as what each covers, so it triples that. With no `result`, it stays in own_row().
  void widen(int radius, void* result = nullptr) {
    radius = std::min(radius, shape_.width);
    for (int covered = 0; covered < radius;) {
      const int step = std::min(2 * covered + 1, radius - covered);
      covered += step;
      std::byte* row = own_row();
      turn_ = 1 - turn_;
      rows_.pad(row, step, Border::kReplicate);
      pick(shifted(row, -step), row, shifted(row, step),
           covered == radius && result != nullptr ? result : own_row());
    }
  }

  const void* finished(void* row) const {
    if (is_mask_) static_cast<Word*>(row)[count_ - 1] &= last_word_bits(shape_.width);
    return row;
  }

 private:
  [[nodiscard]] const void* shifted(const std::byte* row, int offset) const {
    if (!is_mask_) return row + offset * pixel_bytes(shape_);
    auto* words = reinterpret_cast<Word*>(rows_[offset < 0 ? 2 : 3]);
    shift(reinterpret_cast<const Word*>(row), count_, offset, words);
    return words;
  }

  Shape shape_;
  Extreme extreme_;
  bool is_mask_;
  int count_;
  RowRing rows_;
  int turn_ = 0;
};

// Van Herk's method down the columns. Each of the window's older rows holds the extreme from itself
// to the last older one, and `newer_` holds that of all the rest. When the older rows run out, the
// rest become older.
class SquareRows final : public RowStream {
 public:
  SquareRows(const LazyImage& input, Extreme extreme, int radius)
      : input_(input.open()),
        shape_(input.shape),
        radius_(radius),
        picker_(input, extreme, radius),
        progress_(shape_.height, radius),
        ring_(*input.workspace, shape_, progress_.rows_held()),
        newer_room_(*input.workspace, shape_, 1) {}

  const void* row(int y, void* buffer) override {
    const int top = progress_.top(y);
    const bool has_older = top < older_end_;
    progress_.centre_on(y, [&](int entering) {
      input_->write_row(entering, picker_.own_row(), shape_);
      picker_.widen(radius_, ring_[entering]);
      if (has_older) add_newer(ring_[entering]);
    });
    if (!has_older) {
      older_end_ = progress_.bottom(y) + 1;
      for (int i = older_end_ - 2; i >= top; --i) {
        picker_.pick(ring_[i], ring_[i], ring_[i + 1], ring_[i]);
      }
      newer_ = nullptr;
    }
    picker_.pick(ring_[top], ring_[top], newer_ != nullptr ? newer_ : ring_[top], buffer);
    return picker_.finished(buffer);
  }

 private:
  void add_newer(const std::byte* row) {
    if (newer_ != nullptr) picker_.pick(newer_, row, row, newer_room_[0]);
    newer_ = newer_ != nullptr ? newer_room_[0] : row;
  }

  std::unique_ptr<RowStream> input_;
  Shape shape_;
  int radius_;
  Picker picker_;
  WindowProgress progress_;
  RowRing ring_;
  RowRing newer_room_;
  const std::byte* newer_ = nullptr;
  int older_end_ = 0;
};

// From the shape's middle row outwards, as in Horner's rule: what has been gathered is widened by
// as much as the shape narrows, and the next two rows then join it.
class ShapeRows final : public RowStream {
 public:
  ShapeRows(const LazyImage& input, Extreme extreme, std::vector<int> half_widths)
      : half_widths_(std::move(half_widths)),
        radius_(static_cast<int>(half_widths_.size()) - 1),
        picker_(input, extreme, radius_),
        window_(input, radius_, 0, Border::kReplicate) {}

  const void* row(int y, void* buffer) override {
    window_.centre_on(y);
    const std::byte* gathered = window_[y];
    for (int distance = 1; distance <= radius_; ++distance) {
      if (const int narrowing = half_widths_[distance - 1] - half_widths_[distance]) {
        if (distance == 1) picker_.copy(gathered, picker_.own_row());
        picker_.widen(narrowing);
        gathered = picker_.own_row();
      }
      picker_.pick(gathered, window_[y - distance], window_[y + distance], picker_.own_row());
      gathered = picker_.own_row();
    }
    if (half_widths_.back() == 0) picker_.copy(gathered, buffer);
    picker_.widen(half_widths_.back(), buffer);
    return picker_.finished(buffer);
  }

 private:
  std::vector<int> half_widths_;
  int radius_;
  Picker picker_;
  RowWindow window_;
};

LazyImage one_pass(const LazyImage& input, const Morphology& plan, Extreme extreme) {
  if (plan.radius == 0) return input;
  // A small square takes fewer passes as a shape.
  constexpr int kLeastForVanHerk = 4;
  if (plan.is_square && plan.radius >= kLeastForVanHerk) {
    return filtered<SquareRows>(input, input.shape, plan.radius, extreme, plan.radius);
  }
  return filtered<ShapeRows>(input, input.shape, plan.radius, extreme, plan.half_widths);
}

LazyOutcome morphology_filter(const StepContext& context) {
  return {
      apply_morphology(context.input, morphology(context.step.spec->name, context.step.arguments))};
}

// Two passes are streamed at a time, and what lies between such pairs is stored.
BandScratch morphology_scratch(const Step& step) {
  const Morphology plan = morphology(step.spec->name, step.arguments);
  const ThreadBytes ring = ring_of(step.shape, 2 * plan.radius + 1);
  return {plan.passes.size() > 2 ? 2 * bytes_of(step) : 0,
          plan.passes.size() > 1 ? ring + ring : ring};
}

}  // namespace

LazyImage apply_morphology(const LazyImage& input, const Morphology& plan) {
  LazyImage result = input;
  for (std::size_t i = 0; i < plan.passes.size(); ++i) {
    // The rings of many iterations together could be far larger than the image.
    if (i > 0 && i % 2 == 0) result = stored(result);
    result = one_pass(result, plan, plan.passes[i]);
  }
  if (!plan.is_tophat) return result;
  const auto channels = static_cast<std::uint8_t>(input.shape.channels);
  return map_pixels(input, {PointOp::Kind::kSubtract, input.shape.type, channels}, result);
}

LazyImage dilate_by_square(const LazyImage& input, int radius) {
  return one_pass(input, {radius, true, std::vector(radius + 1, radius), {}, false},
                  Extreme::kHighest);
}

std::vector<StepEntry> steps_in_morphology() {
  return {{"erode", morphology_filter, Reads::kRowsOnce, morphology_scratch},
          {"dilate", morphology_filter, Reads::kRowsOnce, morphology_scratch},
          {"open", morphology_filter, Reads::kRowsOnce, morphology_scratch},
          {"close", morphology_filter, Reads::kRowsOnce, morphology_scratch},
          {"tophat", morphology_filter, Reads::kWholeImage, morphology_scratch}};
}

}  // namespace cytomill::cpu

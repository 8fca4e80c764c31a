// label, as union-find over runs.
//
// With 8-connectivity, the rows are taken in pairs. Any two pixels in neighbouring columns of a
// pair touch, so a run of columns that each have a pixel belongs to one object. That halves the
// runs of an ordinary mask, and leaves a checkerboard only one in each pair.

#include <algorithm>
#include <functional>
#include <utility>

#include "cpu/kernels/words.h"
#include "cpu/runs/run_sets.h"
#include "cpu/runs/runs.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/objects.h"

namespace cytomill::cpu {
namespace {

// Whether any pixel is set from `start` up to `end`, which is greater.
bool has_any(const Word* row, int start, int end) {
  const unsigned last = (end - 1U) / kWordBits;
  unsigned i = static_cast<unsigned>(start) / kWordBits;
  Word word = row[i] & kAllSet << static_cast<unsigned>(start) % kWordBits;
  for (; i < last; word = row[++i]) {
    if (word != 0) return true;
  }
  return word << (0U - end) % kWordBits != 0;
}

// Each image here has one row for each pair of the mask's rows.
class RowPairs {
 public:
  RowPairs(Workspace& workspace, const Image& mask)
      : workspace_(workspace),
        mask_(mask),
        size_{Type::kMask, mask.width(), divide_up(mask.height(), 2)},
        contacts_(workspace.image(size_)),
        runs_(workspace, merge_rows()) {}

  // Numbers the objects in raster order of their first pixels, and returns their count.
  Label label() {
    RunSets sets(workspace_, runs_, size_, 1,
                 [&](const Run& upper, const Run& lower) { return touch(upper, lower); });
    const std::span<Run> all = runs_.all();
    Label count = 0;
    std::uint32_t end = 0;
    for (int y = 0; y < size_.height; ++y) {
      const std::uint32_t first = std::exchange(end, end + runs_.row(y).size());
      cancellation_point(end - first);
      // Objects that start in the pair's top row come before those that start in its bottom row.
      std::uint32_t first_unnumbered = end;
      for (std::uint32_t i = first; i < end; ++i) {
        all[i].label = 0;
        Run& root = all[sets.root_in_order(i)];
        if (root.label == 0 && has_any(top(y), all[i].start, all[i].end)) root.label = ++count;
        if (root.label == 0) first_unnumbered = std::min(first_unnumbered, i);
        all[i].label = root.label;
      }
      for (std::uint32_t i = first_unnumbered; i < end; ++i) {
        const Label known = all[sets.root_in_order(i)].label;
        all[i].label = known != 0 ? known : ++count;
      }
    }
    return count;
  }

  [[nodiscard]] Image draw() const {
    const int width = size_.width;
    Image labels = workspace_.image(mask_.shape().plane(Type::kLabels));
    workspace_.for_each_row(size_, [&](int y) {
      auto* drawn = labels.row<Label>(2 * y);
      simd::objects().draw_over_gaps(runs_.row(y), width, drawn);
      for (int row = std::min(2 * y + 1, mask_.height() - 1); row >= 2 * y; --row)
        simd::objects().keep_set(drawn, mask_.row<Word>(row), width, labels.row<Label>(row));
    });
    return labels;
  }

 private:
  [[nodiscard]] const Word* top(int y) const { return mask_.row<Word>(2 * y); }
  [[nodiscard]] const Word* bottom(int y) const {
    return mask_.row<Word>(std::min(2 * y + 1, mask_.height() - 1));
  }

  // Gives the columns that have a pixel in each pair, and fills in contacts_.
  Image merge_rows() {
    Image merged = workspace_.image(size_);
    const int words = word_count(size_.width);
    workspace_.for_each_row(size_, [&](int y) {
      std::transform(top(y), top(y) + words, bottom(y), merged.row<Word>(y), std::bit_or());
      if (y == 0) return;
      const Word* above = bottom(y - 1);
      const Word* own = top(y);
      auto* contacts = contacts_.row<Word>(y);
      for (int i = 0; i < words; ++i)
        contacts[i] = own[i] & (above[i] | above[i] << 1 | above[i] >> 1);
      for (int i = 1; i < words; ++i) contacts[i] |= own[i] & above[i - 1] >> (kWordBits - 1);
      for (int i = 1; i < words; ++i) contacts[i - 1] |= own[i - 1] & above[i] << (kWordBits - 1);
    });
    return merged;
  }

  // A contact just outside the upper run's columns may be with its neighbour, so each of those two
  // corners is tested on its own.
  [[nodiscard]] bool touch(const Run& upper, const Run& lower) const {
    const int start = std::max(upper.start, lower.start);
    const int end = std::min(upper.end, lower.end);
    if (start < end && has_any(contacts_.row<Word>(lower.y), start, end)) return true;
    const Word* above = bottom(upper.y);
    const Word* below = top(lower.y);
    return (lower.start < upper.start && is_set(above, upper.start) &&
            is_set(below, upper.start - 1)) ||
           (lower.end > upper.end && is_set(above, upper.end - 1) && is_set(below, upper.end));
  }

  Workspace& workspace_;
  const Image& mask_;
  Shape size_;
  Image contacts_;  // The pixels of a pair's top row that touch any pixel of the row above.
  Runs runs_;
};

Outcome label(const StepContext& context) {
  if (context.step.arguments.word("connectivity") == "8") {
    RowPairs pairs(context.workspace(), context.image());
    const Label count = pairs.label();
    return {pairs.draw(), {{"count", count}}};
  }
  Runs runs(context.workspace(), context.image());
  const Label count = runs.label_components(4);
  return {runs.draw(), {{"count", count}}};
}

BandScratch label_scratch(const Step& step) {
  return {bytes_of(step) + (kRunBytes + 4) / 2 * framed_pixels_of(step)};
}

}  // namespace

Outcome renumbered(Runs& runs) {
  const Label count = runs.renumber();
  return {runs.draw(), {{"count", count}}};
}

std::vector<StepEntry> steps_in_label() {
  return {{"label", label, Reads::kWholeImage, label_scratch}};
}

}  // namespace cytomill::cpu

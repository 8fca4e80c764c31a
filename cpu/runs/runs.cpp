#include "cpu/runs/runs.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/base/cancellation.h"
#include "cpu/kernels/words.h"
#include "cpu/runs/run_sets.h"
#include "cpu/simd/objects.h"

namespace cytomill::cpu {
namespace {

// Sets the pixels whose labels differ from the one before, and returns how many runs start there.
std::uint32_t find_changes(const Image& image, int y, Word* changes) {
  const auto* row = image.row<std::uint32_t>(y);
  if (image.type() == Type::kLabels)
    return simd::objects().find_changes(row, image.width(), changes);
  return simd::objects().find_mask_changes(row, image.width(), changes);
}

void write_label_runs(const Word* changes, const Label* labels, Run open, Run* runs) {
  for (int i = 0; i < word_count(open.end); ++i) {
    for (Word word = changes[i]; word != 0; word &= word - 1) {
      const int x = i * kWordBits + std::countr_zero(word);
      if (open.label != 0) *runs++ = {open.y, open.start, x, open.label};
      open = {open.y, x, open.end, labels[x]};
    }
  }
  if (open.label != 0) *runs = open;
}

void write_mask_runs(const Word* changes, const Word* row, int y, int width, Run* runs) {
  Run* unfinished = runs;
  for (int i = 0; i < word_count(width); ++i) {
    for (Word starts = changes[i] & row[i]; starts != 0; starts &= starts - 1) {
      *runs++ = {y, i * kWordBits + std::countr_zero(starts), width, 1};
    }
    for (Word ends = changes[i] & ~row[i]; ends != 0; ends &= ends - 1) {
      unfinished++->end = i * kWordBits + std::countr_zero(ends);
    }
  }
}

}  // namespace

Runs::Runs(Workspace& workspace, const Image& image)
    : workspace_(&workspace),
      shape_(image.shape().plane(Type::kLabels)),
      runs_(workspace, 0),
      row_starts_(image.height() + 1) {
  // They are counted first, so that each row can write its own in their final place.
  Image changes = workspace.image(shape_.plane(Type::kMask));
  workspace.for_each_row(
      shape_, [&](int y) { row_starts_[y + 1] = find_changes(image, y, changes.row<Word>(y)); });
  std::partial_sum(row_starts_.begin(), row_starts_.end(), row_starts_.begin());
  runs_ = Buffer<Run>(workspace, row_starts_.back());
  workspace.for_each_row(shape_, [&](int y) {
    Run* first = runs_.data() + row_starts_[y];
    if (image.type() == Type::kLabels) {
      write_label_runs(changes.row<Word>(y), image.row<Label>(y), {y, 0, shape_.width, 0}, first);
    } else {
      write_mask_runs(changes.row<Word>(y), image.row<Word>(y), y, shape_.width, first);
    }
  });
}

Runs::Runs(Workspace& workspace, const Shape& size)
    : workspace_(&workspace),
      shape_(size.plane(Type::kLabels)),
      runs_(workspace, size.height),
      row_starts_(size.height + 1) {
  std::iota(row_starts_.begin(), row_starts_.end(), 0);
  for (int y = 0; y < size.height; ++y) runs_[y] = {y, 0, size.width, 1};
}

Label Runs::highest_label() const {
  return all().empty() ? 0 : std::ranges::max(all(), {}, &Run::label).label;
}

Label Runs::count_objects() const {
  std::vector<std::uint8_t> is_used(std::size_t{highest_label()} + 1);
  for (const Run& run : all()) is_used[run.label] = 1;
  return std::ranges::count(is_used, 1);
}

Label Runs::label_components(int connectivity) {
  RunSets sets(*workspace_, *this, shape_, connectivity == 8 ? 1 : 0,
               [](const Run&, const Run&) { return true; });
  Label count = 0;
  for (std::uint32_t i = 0; i < runs_.size(); ++i) {
    const std::uint32_t root = sets.root_in_order(i);
    runs_[i].label = root == i ? ++count : runs_[root].label;
  }
  return count;
}

Label Runs::renumber() {
  std::vector<Label> numbers(std::size_t{highest_label()} + 1);
  Label count = 0;
  for (Run& run : runs_) {
    if (numbers[run.label] == 0) numbers[run.label] = ++count;
    run.label = numbers[run.label];
  }
  return count;
}

Image Runs::draw() const {
  Image labels = workspace_->image(shape_);
  workspace_->for_each_row(shape_, [&](int y) {
    simd::objects().draw_runs(row(y), shape_.width, labels.row<Label>(y));
  });
  return labels;
}

RunsByLabel::RunsByLabel(Workspace& workspace, std::span<const Run> runs, Label count)
    : workspace_(workspace), ends_(std::size_t{count} + 1), order_(workspace, runs.size()) {
  for (const Run& run : runs) ++ends_[run.label];
  std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), std::uint32_t{0});
  for (std::uint32_t i = 0; i < runs.size(); ++i) order_[ends_[runs[i].label]++] = i;
}

}  // namespace cytomill::cpu

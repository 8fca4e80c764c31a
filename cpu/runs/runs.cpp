#include "cpu/runs/runs.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/base/cancellation.h"
#include "cpu/kernels/words.h"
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

// Union-find in which a parent comes before its child, so a part's root is its first run.
class RunSets {
 public:
  RunSets(Workspace& workspace, const Runs& runs, int slack)
      : runs_(runs), slack_(slack), parents_(workspace, runs.all().size()) {}

  [[nodiscard]] std::uint32_t parent(std::uint32_t index) const { return parents_[index]; }

  // Comes before any joining of that row.
  void start_row(int y) {
    for (const Run& run : runs_.row(y)) parents_[runs_.index_of(run)] = runs_.index_of(run);
  }

  // It touches only the sets of those two rows, so bands that are not yet joined can run at once.
  void join_row_to_the_one_above(int y) {
    cancellation_point(std::ssize(runs_.row(y)));
    for_each_touching(runs_.row(y - 1), runs_.row(y), slack_, [&](const Run& a, const Run& b) {
      const std::uint32_t upper = parents_[runs_.index_of(a)];
      const std::uint32_t lower = parents_[runs_.index_of(b)];
      if (upper == lower) return;
      const std::uint32_t first = root(upper);
      const std::uint32_t second = root(lower);
      parents_[std::max(first, second)] = std::min(first, second);
    });
  }

 private:
  std::uint32_t root(std::uint32_t index) {
    while (parents_[index] != index) index = parents_[index] = parents_[parents_[index]];
    return index;
  }

  const Runs& runs_;
  int slack_;
  Buffer<std::uint32_t> parents_;
};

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
  RunSets sets(*workspace_, *this, connectivity == 8 ? 1 : 0);
  const std::vector<Band> bands = workspace_->bands(shape_);
  workspace_->for_each(bands, [&](Band band) {
    for (int y = band.first; y < band.end; ++y) {
      sets.start_row(y);
      if (y > band.first) sets.join_row_to_the_one_above(y);
    }
  });
  for (const Band& band : std::span(bands).subspan(1)) sets.join_row_to_the_one_above(band.first);
  Label count = 0;
  for (std::uint32_t i = 0; i < runs_.size(); ++i) {
    runs_[i].label = sets.parent(i) == i ? ++count : runs_[sets.parent(i)].label;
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

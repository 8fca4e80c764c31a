#include "cpu/runs.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "cpu/masks.h"
#include "cpu/simd/objects.h"

namespace cytomill::cpu {
namespace {

// `changes` is set where a pixel's label differs from the one before.
template <class LabelAt>
void add_runs(std::span<const Word> changes, int y, int width, const LabelAt& label_at,
              std::pmr::vector<Run>& runs) {
  Run open{y, 0, width, 0};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    for (Word word = changes[i]; word != 0; word &= word - 1) {
      const int x = static_cast<int>(i) * kWordBits + std::countr_zero(word);
      if (open.label != 0) runs.push_back({y, open.start, x, open.label});
      open = {y, x, width, label_at(x, open.label)};
    }
  }
  if (open.label != 0) runs.push_back(open);
}

void add_runs_of_row(const Image& image, int y, std::span<Word> changes,
                     std::pmr::vector<Run>& runs) {
  const auto* row = image.row<std::uint32_t>(y);
  if (image.type() == Type::kLabels) {
    simd::objects().find_changes(row, image.width(), changes.data());
    add_runs(changes, y, image.width(), [row](int x, Label) { return row[x]; }, runs);
    return;
  }
  changes[0] = row[0] ^ row[0] << 1;
  for (std::size_t i = 1; i < changes.size(); ++i) {
    changes[i] = row[i] ^ (row[i] << 1 | row[i - 1] >> (kWordBits - 1));
  }
  changes.back() &= last_word_bits(image.width());
  add_runs(changes, y, image.width(), [](int, Label before) { return before ^ 1U; }, runs);
}

// Union-find in which a parent comes before its child, so a part's root is its first run.
class RunSets {
 public:
  RunSets(Workspace& workspace, const Runs& runs, int slack)
      : runs_(runs), slack_(slack), parents_(workspace, runs.all().size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  [[nodiscard]] std::uint32_t parent(std::uint32_t index) const { return parents_[index]; }

  // It touches only the sets of those two rows, so bands that are not yet joined can run at once.
  void join_row_to_the_one_above(int y) {
    for_each_touching(runs_.row(y - 1), runs_.row(y), slack_, [&](const Run& a, const Run& b) {
      const std::uint32_t first = root(runs_.index_of(a));
      const std::uint32_t second = root(runs_.index_of(b));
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
      runs_(workspace.memory()),
      row_starts_(image.height() + 1) {
  const std::vector<Band> bands = workspace.bands(shape_);
  std::pmr::vector<std::pmr::vector<Run>> parts(bands.size(), workspace.memory());
  workspace.for_each(bands, [&](Band band) {
    std::pmr::vector<Run> found(workspace.memory());
    std::vector<Word> changes(word_count(shape_.width));
    for (int y = band.first; y < band.end; ++y) {
      const std::size_t before = found.size();
      add_runs_of_row(image, y, changes, found);
      row_starts_[y + 1] = static_cast<std::uint32_t>(found.size() - before);
    }
    parts[band.index] = std::move(found);
  });
  std::partial_sum(row_starts_.begin(), row_starts_.end(), row_starts_.begin());
  if (parts.size() == 1) {
    runs_ = std::move(parts.front());
    return;
  }
  runs_.reserve(row_starts_.back());
  for (const auto& part : parts) runs_.insert(runs_.end(), part.begin(), part.end());
}

Runs::Runs(Workspace& workspace, const Shape& size)
    : workspace_(&workspace),
      shape_(size.plane(Type::kLabels)),
      runs_(workspace.memory()),
      row_starts_(size.height + 1) {
  std::iota(row_starts_.begin(), row_starts_.end(), 0);
  for (int y = 0; y < size.height; ++y) runs_.push_back({y, 0, size.width, 1});
}

Label Runs::highest_label() const {
  return runs_.empty() ? 0 : std::ranges::max(runs_, {}, &Run::label).label;
}

Label Runs::label_components(int connectivity) {
  RunSets sets(*workspace_, *this, connectivity == 8 ? 1 : 0);
  const std::vector<Band> bands = workspace_->bands(shape_);
  workspace_->for_each(bands, [&](Band band) {
    for (int y = band.first + 1; y < band.end; ++y) sets.join_row_to_the_one_above(y);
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

RunsByLabel::RunsByLabel(Workspace& workspace, const Runs& runs, Label count)
    : workspace_(workspace), ends_(std::size_t{count} + 1), order_(workspace, runs.all().size()) {
  for (const Run& run : runs.all()) ++ends_[run.label];
  std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), std::uint32_t{0});
  for (const Run& run : runs.all()) order_[ends_[run.label]++] = runs.index_of(run);
}

}  // namespace cytomill::cpu

#include "slide/objects.h"

#include <algorithm>

namespace cytomill::slide {
namespace {

Objects::Excerpt seen_from(const Rect& area, std::vector<Run> runs) {
  for (Run& run : runs) run = moved(run, -area.left, -area.top);
  return {area.shape({Type::kLabels}), std::move(runs)};
}

}  // namespace

Objects::Objects(const Grid& grid, std::shared_ptr<const RunStore> runs, Numbers numbers,
                 Label count)
    : grid_(grid),
      runs_(std::move(runs)),
      numbers_(std::move(numbers)),
      count_(count),
      tiles_of_(count + 1) {
  std::vector<int> last_tile(count + 1, -1);
  for (int tile = 0; tile < grid.count(); ++tile) {
    for (const Label object : numbers_[tile]) {
      if (std::exchange(last_tile[object], tile) != tile) ++tiles_of_[object];
    }
  }
}

bool Objects::has_any_in(int tile) const {
  return std::ranges::any_of(numbers_[tile], [](Label object) { return object != 0; });
}

std::shared_ptr<Objects> Objects::renumbered(std::span<const Label> numbers, Label count) const {
  Numbers changed = numbers_;
  for (std::vector<Label>& tile : changed) {
    for (Label& object : tile) object = numbers[object];
  }
  return std::make_shared<Objects>(grid_, runs_, std::move(changed), count);
}

std::vector<Run> Objects::runs_in(const Rect& area) const {
  std::vector<Run> runs;
  grid_.for_each_in(area, [&](int tile, const Rect& part) {
    for (Run run : runs_->read(tile, part)) {
      run.label = numbers_[tile][run.label - 1];
      if (run.label != 0) runs.push_back(run);
    }
  });
  return runs;
}

Objects::Excerpt Objects::excerpt(const Rect& area) const {
  Excerpt part = seen_from(area, runs_in(area));
  std::unordered_map<Label, Label> label_of;
  for (Run& run : part.runs) {
    const auto [entry, is_new] = label_of.try_emplace(run.label, part.objects.size() + 1);
    if (is_new) part.objects.push_back(run.label);
    run.label = entry->second;
  }
  return part;
}

Image Objects::Excerpt::draw(std::pmr::memory_resource* memory) const {
  Image labels = Image::zeros(shape, memory);
  for (const Run& run : runs)
    std::fill_n(labels.row<Label>(run.y) + run.start, run.length(), run.label);
  return labels;
}

Image Objects::read_as_mask(const Rect& area, std::pmr::memory_resource* memory) const {
  Image mask = Image::zeros(area.shape({Type::kMask}), memory);
  for (const Run& run : runs_in(area)) draw(run, mask, area);
  return mask;
}

Image Objects::read_with_own_numbers(const Rect& area, std::pmr::memory_resource* memory) const {
  return seen_from(area, runs_in(area)).draw(memory);
}

}  // namespace cytomill::slide

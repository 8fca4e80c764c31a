#include "slide/store/tiled_labels.h"

#include <algorithm>

#include "core/image/label_numbers.h"

namespace cytomill::slide {

TiledLabels::TiledLabels(const Grid& grid, std::shared_ptr<const RunStore> runs, Numbers numbers,
                         Label count, std::vector<Label> labels)
    : grid_(grid),
      runs_(std::move(runs)),
      numbers_(std::move(numbers)),
      count_(count),
      labels_(std::move(labels)),
      tiles_of_(count + 1) {
  std::vector<int> last_tile(count + 1, -1);
  for (int tile = 0; tile < grid.count(); ++tile) {
    for (const Label object : numbers_[tile]) {
      if (std::exchange(last_tile[object], tile) != tile) ++tiles_of_[object];
    }
  }
}

std::shared_ptr<TiledLabels> TiledLabels::from_labels(const Grid& grid,
                                                      std::shared_ptr<const RunStore> runs,
                                                      Numbers labels) {
  std::vector<Label> all;
  for (const std::vector<Label>& tile : labels) all.insert(all.end(), tile.begin(), tile.end());
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  for (std::vector<Label>& tile : labels) {
    for (Label& piece : tile) piece = rank_of(piece, all);
  }
  const auto count = static_cast<Label>(all.size());
  return std::make_shared<TiledLabels>(grid, std::move(runs), std::move(labels), count,
                                       std::move(all));
}

bool TiledLabels::has_any_in(int tile) const {
  return std::ranges::any_of(numbers_[tile], [](Label object) { return object != 0; });
}

std::shared_ptr<TiledLabels> TiledLabels::filtered(std::span<const std::uint8_t> is_kept,
                                                   bool keeps_labels) const {
  std::vector<Label> numbers(count_ + 1);
  std::vector<Label> labels;
  Label count = 0;
  for (Label object = 1; object <= count_; ++object) {
    if (is_kept[object] == 0) continue;
    numbers[object] = ++count;
    if (keeps_labels) labels.push_back(label_of(object));
  }
  Numbers changed = numbers_;
  for (std::vector<Label>& tile : changed) {
    for (Label& object : tile) object = numbers[object];
  }
  return std::make_shared<TiledLabels>(grid_, runs_, std::move(changed), count, std::move(labels));
}

std::shared_ptr<TiledLabels> TiledLabels::reshaped(std::shared_ptr<const RunStore> runs,
                                                   Numbers numbers) const {
  const TiledLabels all(grid_, std::move(runs), std::move(numbers), count_, labels_);
  std::vector<std::uint8_t> has_pieces(count_ + 1);
  for (Label object = 1; object <= count_; ++object)
    has_pieces[object] = all.tiles_of(object) > 0 ? 1 : 0;
  return all.filtered(has_pieces, true);
}

std::vector<Run> TiledLabels::runs_in(const Rect& area) const {
  std::vector<Run> runs;
  grid_.for_each_in(area, [&](int tile, const Rect& part) {
    for (Run run : runs_->read(tile, part)) {
      run.label = numbers_[tile][run.label - 1];
      if (run.label != 0) runs.push_back(run);
    }
  });
  return runs;
}

TiledLabels::LocalLabels TiledLabels::local_labels(const Rect& area) const {
  LocalLabels part{area.shape({Type::kLabels}), runs_in(area)};
  for (Run& run : part.runs) run = run.moved({-area.left, -area.top});
  part.objects = replace_with_ranks(part.runs);
  return part;
}

Image TiledLabels::LocalLabels::draw(std::pmr::memory_resource* memory) const {
  Image labels = Image::zeros(shape, memory);
  for (const Run& run : runs)
    std::fill_n(labels.row<Label>(run.y) + run.start, run.length(), run.label);
  return labels;
}

Image TiledLabels::read_as_mask(const Rect& area, std::pmr::memory_resource* memory) const {
  Image mask = Image::zeros(area.shape({Type::kMask}), memory);
  for (const Run& run : runs_in(area)) draw(run, mask, area);
  return mask;
}

}  // namespace cytomill::slide

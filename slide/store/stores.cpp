#include "slide/store/stores.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace cytomill::slide {

void PixelStore::put(int tile, const Image& pixels) {
  offsets_[tile] = file_.append({pixels.data(), pixels.shape().bytes()});
}

Image PixelStore::read(const Rect& area, std::pmr::memory_resource* memory) const {
  Image result = Image::zeros(area.shape(shape_), memory);
  grid_.for_each_in(area, [&](int tile, const Rect& part) {
    const std::optional<std::uint64_t>& offset = offsets_[tile];
    if (!offset) return;
    const Rect whole = grid_.area(tile);
    const Rect band = {whole.left, part.top, whole.right, part.bottom};
    Image rows(band.shape(shape_));
    file_.read(*offset + (band.top - whole.top) * rows.shape().stride(),
               {rows.data(), rows.shape().bytes()});
    paste(rows, band.corner(), result, area.corner());
  });
  return result;
}

void RunStore::put(int tile, std::span<const Run> runs) {
  offsets_[tile].reset();
  if (runs.empty()) return;
  const Rect area = grid_.area(tile);
  std::vector<std::uint32_t> starts(area.height() + 1);
  for (const Run& run : runs) ++starts[run.y - area.top + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  offsets_[tile] = {file_.append(std::as_bytes(std::span(starts))),
                    file_.append(std::as_bytes(runs))};
}

std::vector<Run> RunStore::read(int tile, const Rect& part) const {
  const std::optional<Offsets>& offsets = offsets_[tile];
  if (!offsets) return {};
  std::vector<std::uint32_t> starts(part.height() + 1);
  file_.read(offsets->rows + (part.top - grid_.area(tile).top) * sizeof(std::uint32_t),
             std::as_writable_bytes(std::span(starts)));
  std::vector<Run> runs(starts.back() - starts.front());
  file_.read(offsets->runs + starts.front() * sizeof(Run), std::as_writable_bytes(std::span(runs)));
  for (Run& run : runs) run = run.cut_to(part);
  std::erase_if(runs, [](const Run& run) { return run.length() == 0; });
  return runs;
}

std::vector<Label> replace_with_ranks(std::span<Run> runs) {
  std::unordered_map<Label, Label> ranks;
  std::vector<Label> labels;
  for (const Run& run : runs) {
    if (ranks.try_emplace(run.label).second) labels.push_back(run.label);
  }
  std::ranges::sort(labels);
  for (std::size_t i = 0; i < labels.size(); ++i) ranks[labels[i]] = i + 1;
  for (Run& run : runs) run.label = ranks[run.label];
  return labels;
}

}  // namespace cytomill::slide

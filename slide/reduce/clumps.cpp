#include "slide/reduce/clumps.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace cytomill::slide {

void Clumps::Sizes::add(const Rect& box, const Overlap& overlap) {
  const int side = std::max(box.width(), box.height());
  longest = std::max(longest, side);
  halo = std::max(halo, overlap.halo_for(side));
  if (side > overlap.most) ++over_overlap;
}

void Clumps::Tile::add_outer(const Rect& box, const Rect& area, const Overlap& overlap) {
  sizes.add(box, overlap);
  const bool is_larger = std::max(box.width(), box.height()) > overlap.most;
  // The pixels around a clump show that it ends there.
  const int reach = 1 + std::max({area.left - box.left, area.top - box.top, box.right - area.right,
                                  box.bottom - area.bottom});
  own_halo = std::max(own_halo, is_larger ? overlap.for_larger : reach);
  meets_larger = meets_larger || is_larger;
}

void Clumps::begin_pass(int) {
  // Few clumps of nuclei reach further than this. A wider guess costs every tile more, and a
  // narrower one makes more tiles run twice.
  constexpr int kUsualReach = 128;
  const int side = std::max(context_.grid.area(0).width(), context_.grid.area(0).height());
  guess_ = std::min(std::clamp(kUsualReach, side / 16, side / 8), context_.overlap.most);
  keeps_boxes_ = context_.unannotated.has_any();
  wanted_ = {partial("find_runs", {derive("label", own_part(mask_))})};
}

void Clumps::take(TileJob& job) {
  auto& runs = job.partial<std::vector<Run>>(wanted_[0]);
  std::vector<Rect> boxes(highest_label(runs));
  for (Run& run : runs) {
    run = run.moved(job.area.corner());
    boxes[run.label - 1] = boxes[run.label - 1].with(run.box());
  }
  // The boxes are copied once, into an array that has room to spare.
  if (keeps_boxes_) context_.executor.reserve(3 * sizeof(Rect) * boxes.size());
  // Only the pieces at the rim can go on in another tile, so the seams number those alone.
  Tile& tile = tiles_[job.tile];
  std::vector<Label> outer_numbers;
  for (const Rect& box : boxes) {
    const bool is_outer = box.grown(1).within(job.area) != box.grown(1);
    if (is_outer) tile.outer_boxes.push_back(box);
    if (!is_outer) tile.sizes.add(box, context_.overlap);
    if (!is_outer && keeps_boxes_) tile.inner_boxes.push_back(box);
    outer_numbers.push_back(is_outer ? tile.outer_boxes.size() : 0);
  }
  for (Run& run : runs) run.label = outer_numbers[run.label - 1];
  seams_.add(job.tile, runs, tile.outer_boxes.size());
}

void Clumps::keep_boxes(std::vector<Rect> joined) {
  boxes_ = std::move(joined);
  std::erase_if(boxes_, [](const Rect& box) { return box.is_empty(); });
  for (Tile& tile : tiles_) {
    const std::vector<Rect> inner = std::move(tile.inner_boxes);
    boxes_.insert(boxes_.end(), inner.begin(), inner.end());
  }
}

void Clumps::end_pass(int) {
  const Seams::Components components = seams_.join();
  std::vector<Rect> boxes(components.count);
  for (std::size_t tile = 0; tile < tiles_.size(); ++tile) {
    for (std::size_t i = 0; i < tiles_[tile].outer_boxes.size(); ++i) {
      Rect& box = boxes[components.of_piece[tile][i]];
      box = box.with(tiles_[tile].outer_boxes[i]);
    }
  }
  Sizes all;
  for (const Rect& box : boxes) all.add(box, context_.overlap);
  for (int number = 0; number < context_.grid.count(); ++number) {
    Tile& tile = tiles_[number];
    all.over_overlap += tile.sizes.over_overlap;
    for (const std::uint32_t clump : components.of_piece[number])
      tile.add_outer(boxes[clump], context_.grid.area(number), context_.overlap);
    all.longest = std::max(all.longest, tile.sizes.longest);
  }
  is_measured_ = true;
  if (keeps_boxes_) keep_boxes(std::move(boxes));
  if (all.over_overlap == 0 || !context_.has_seams_beyond_overlap()) return;
  context_.cuts_clumps = true;
  context_.warnings.push_back(fmt::format(
      "{}: {} larger than the overlap of {} pixels, and may come out differently near seams; "
      "--overlap {} covers all",
      step().label,
      all.over_overlap == 1 ? "1 clump is" : fmt::format("{} clumps are", all.over_overlap),
      context_.overlap.most, all.longest));
}

Clumps::Fit Clumps::fit_in(int tile) const {
  if (tiles_[tile].meets_larger) return Fit::kBeyondOverlap;
  return tiles_[tile].own_halo > guess_ ? Fit::kBeyondGuess : Fit::kWithinGuess;
}

int Clumps::halo_around(const Rect& area) const {
  if (!is_measured_) return guess_;
  int halo = 0;
  context_.grid.for_each_in(area, [&](int tile, const Rect&) {
    const bool is_whole_tile = area == context_.grid.area(tile);
    halo = std::max(halo, is_whole_tile ? tiles_[tile].own_halo : tiles_[tile].sizes.halo);
  });
  return halo;
}

int halo_without_mask(TilingContext& context, const Step& step) {
  if (context.has_seams_beyond_overlap()) {
    context.cuts_clumps = true;
    context.warnings.push_back(fmt::format(
        "{}: with no mask, the whole image is 1 clump, which is larger than the overlap of {} "
        "pixels, so the result may differ near seams",
        step.label, context.overlap.most));
  }
  const Rect& whole = context.grid.whole();
  return context.overlap.halo_for(std::max(whole.width(), whole.height()));
}

}  // namespace cytomill::slide

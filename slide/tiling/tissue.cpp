#include "slide/tiling/tissue.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "pipeline/recipes/recipes.h"
#include "slide/tiling/tile_job.h"

namespace cytomill::slide {
namespace {

Image tissue_in(TilingContext& context, const View& overview, double pixel_size_um) {
  constexpr double kRecipePixelUm = 8;
  const double own_um = pixel_size_um * overview.transform().downsample;
  const double scale = own_um > 0 ? std::clamp(kRecipePixelUm / own_um, 0.25, 4.0) : 1;
  const Image picture = overview.read_whole(context.workers, std::pmr::new_delete_resource());
  const Program program =
      compile(find_recipe("tissue").pipeline,
              {.overrides = {{"scale", fmt::format("{}", scale)}}, .only = {"tissue"}});
  return context.workers.timed("tissue", [&] {
    TileExecutor::Input input{[&] { return picture.clone(); }};
    Execution found = context.executor.run(
        plan_piece(program, {&picture.shape(), 1}, context.executor, context.slide_limits),
        {&input, 1});
    return std::get<Image>(std::move(found.outputs.front()));
  });
}

}  // namespace

std::vector<bool> find_glass(TilingContext& context, const View& view, const View& overview,
                             double pixel_size_um) {
  // In the overview's pixels. Tissue fades out at its edges.
  constexpr int kHalo = 4;
  const double ratio = overview.transform().downsample / view.transform().downsample;
  // The first of the overview's columns, or rows, that starts at or after that place in the level.
  const auto first_from = [&](int place) {
    return *std::ranges::partition_point(std::views::iota(-kMaxSide, 2 * kMaxSide),
                                         [&](int at) { return std::lround(at * ratio) < place; });
  };
  const Image tissue = tissue_in(context, overview, pixel_size_um);
  std::vector<bool> is_glass(context.grid.count(), true);
  for (int tile = 0; tile < context.grid.count(); ++tile) {
    const Rect area = context.grid.area(tile).moved(view.area().left, view.area().top);
    const Rect near = Rect{first_from(area.left + 1) - 1, first_from(area.top + 1) - 1,
                           first_from(area.right), first_from(area.bottom)}
                          .grown(kHalo)
                          .within(overview.area())
                          .seen_from(overview.area());
    for (int y = near.top; y < near.bottom && is_glass[tile]; ++y)
      is_glass[tile] = !is_any_set(tissue, y, near.left, near.right);
  }
  return is_glass;
}

}  // namespace cytomill::slide

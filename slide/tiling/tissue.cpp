#include "slide/tiling/tissue.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cpu/runs/runs.h"
#include "pipeline/recipes/recipes.h"
#include "slide/tiling/pass.h"

namespace cytomill::slide {
namespace {

Image tissue_in(TilingContext& context, TileWorkers& workers, const View& overview,
                double pixel_size_um) {
  constexpr double kRecipePixelUm = 8;
  const double own_um = pixel_size_um * overview.transform().downsample;
  const double scale = own_um > 0 ? std::clamp(kRecipePixelUm / own_um, 0.25, 4.0) : 1;
  const Image picture = overview.read_whole(workers, std::pmr::new_delete_resource());
  const Program program =
      compile(find_recipe("tissue").pipeline,
              {.overrides = {{"scale", fmt::format("{}", scale)}}, .only = {"tissue"}});
  return workers.timed("tissue", [&] {
    TileExecutor::Input input{[&] { return picture.clone(); }};
    Execution found = context.executor.run(
        plan_piece(program, {&picture.shape(), 1}, context.executor, context.slide_limits),
        {&input, 1});
    return std::get<Image>(std::move(found.outputs.front()));
  });
}

}  // namespace

std::vector<bool> find_glass(TilingContext& context, TileWorkers& workers, const View& view,
                             const View& overview, double pixel_size_um) {
  // In the overview's pixels. Tissue fades out at its edges.
  constexpr int kHalo = 4;
  const double ratio = overview.transform().downsample / view.transform().downsample;
  const auto in_view = [&](int at) { return static_cast<int>(std::lround(at * ratio)); };
  std::vector<bool> is_glass(context.grid.count(), true);
  const cpu::Runs runs(context.workspace, tissue_in(context, workers, overview, pixel_size_um));
  for (const Run& run : runs.all()) {
    const Rect near = Rect{run.start, run.y, run.end, run.y + 1}.grown(kHalo).moved(
        overview.area().left, overview.area().top);
    const Rect area =
        Rect{in_view(near.left), in_view(near.top), in_view(near.right), in_view(near.bottom)}
            .seen_from(view.area())
            .within(context.grid.whole());
    if (area.is_empty()) continue;
    context.grid.for_each_in(area, [&](int tile, const Rect&) { is_glass[tile] = false; });
  }
  return is_glass;
}

}  // namespace cytomill::slide

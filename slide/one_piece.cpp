#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "codec/geojson.h"
#include "codec/memory_estimate.h"
#include "core/base/refuse.h"
#include "core/image/label_numbers.h"
#include "slide/output/delivery.h"
#include "slide/output/spatial_results.h"
#include "slide/slide_plan.h"
#include "slide/tiling/tile_job.h"

namespace cytomill::slide {
namespace {

// Nothing tells where the pixels of a cropped or resized result lie in the slide.
LevelTransform transform_of(SlidePlan& slide_plan, const std::string& name, const Shape& objects) {
  const LevelTransform transform = slide_plan.view().transform();
  if (Rect::of(objects) == Rect::of(slide_plan.shapes.front())) return transform;
  slide_plan.summary.warnings.push_back(
      fmt::format("{}: its positions are in its own {}x{} pixels, not in the slide's", name,
                  objects.width, objects.height));
  return {};
}

void transform_table(SlidePlan& slide_plan, const Output& output, Table& table) {
  if (const std::optional<Slot> labels = slide_plan.request.program.labels_of_table(output.slot))
    transform_of(slide_plan, output.name, slide_plan.plan.shapes[*labels]).apply(table);
}

void send_outlines(SlidePlan& slide_plan, const OutlineSource& source,
                   const std::vector<Data>& outputs, TileExecutor& executor, ResultSink& sink) {
  const auto& objects = std::get<Image>(outputs[source.objects]);
  const LevelTransform transform = transform_of(slide_plan, "geojson", objects.shape());
  OutlineFrame frame = slide_plan.frame_of(source);
  if (Rect::of(objects.shape()) != Rect::of(slide_plan.shapes.front())) frame.orientation = 1;
  in_context([] { return std::string("geojson"); },
             [&] { executor.reserve(geojson_bytes(objects, nullptr)); });
  Outlines outlines;
  try {
    outlines = trace_outlines(objects, kMaxGeoJsonCorners);
  } catch (const Error& refusal) {
    if (refusal.code() != ErrorCode::kInvalidArgument) throw;
    slide_plan.summary.warnings.push_back(geojson_left_out(refusal));
    return;
  }
  const auto feature_of = [&](std::size_t row) {
    transform.apply(outlines.shapes[row]);
    return Feature{outlines.labels[row], geojson_geometry(std::move(outlines.shapes[row]), frame)};
  };
  send_geojson(sink, outlines.labels.size(), feature_of,
               source.measurements ? &std::get<Table>(outputs[*source.measurements]) : nullptr);
}

Execution run_whole(SlidePlan& slide_plan, TileWorkers& workers, TileExecutor& executor) {
  Plan plan = plan_piece(slide_plan.request.program, slide_plan.shapes, executor,
                         slide_plan.slide_limits, slide_plan.pixel_sizes_um);
  // The inputs are kept, in case the request runs again, and the outputs until they are sent.
  std::uint64_t held_bytes = 0;
  for (const Shape& shape : slide_plan.shapes) held_bytes += shape.bytes();
  for (const Output& output : plan.outputs) held_bytes += plan.shapes[output.slot].bytes();
  executor.reserve(held_bytes);
  std::vector<TileExecutor::Input> inputs;
  for (const auto& view : slide_plan.views) {
    const auto whole =
        std::make_shared<Image>(view->read_whole(workers, std::pmr::new_delete_resource()));
    inputs.push_back({[whole, &executor] {
      return cropped(*whole, Rect::of(whole->shape()), executor.backend().host_memory());
    }});
  }
  return executor.run(std::move(plan), inputs);
}

}  // namespace

void run_in_one_piece(SlidePlan& slide_plan, TileExecutor& executor, ResultSink& sink) {
  Summary& summary = slide_plan.summary;
  if (slide_plan.request.tissue_only)
    summary.warnings.emplace_back("--tissue-only skips nothing in one piece");
  TileWorkers workers(executor, sink, slide_plan.slide_limits.threads,
                      static_cast<int>(slide_plan.views.size()) + 1 + spatial_passes(slide_plan));
  Execution execution = run_whole(slide_plan, workers, executor);
  workers.add_times(execution.stages);
  summary.values = std::move(execution.values);
  std::ranges::move(execution.warnings, std::back_inserter(summary.warnings));
  const OutputTables tables = [&](std::size_t i) -> const Table& {
    return std::get<Table>(execution.outputs[i]);
  };
  send_spatial_results(slide_plan, tables, executor, workers, sink);

  std::vector<std::pair<std::size_t, Rect>> squares;
  for (std::size_t i = 0; i < summary.results.size(); ++i) {
    if (auto* table = std::get_if<Table>(&execution.outputs[i])) {
      transform_table(slide_plan, slide_plan.plan.outputs[i], *table);
      send_table(sink, summary.results[i].name, *table);
      continue;
    }
    const auto& image = std::get<Image>(execution.outputs[i]);
    if (image.type() == Type::kLabels) summary.results[i].object_count = count_objects(image);
    for_each_square(Rect::of(image.shape()), result_tile_side(image.type()),
                    [&](const Rect& part) { squares.emplace_back(i, part); });
  }
  workers.run_pass(static_cast<int>(squares.size()), [&](int square) {
    const std::size_t i = squares[square].first;
    const auto& image = std::get<Image>(execution.outputs[i]);
    workers.timed("encode", [&] {
      send_pixels(sink, summary.results[i].name, image, Rect::of(image.shape()),
                  squares[square].second);
    });
  });
  if (slide_plan.outlines) {
    workers.timed("outline", [&] {
      send_outlines(slide_plan, *slide_plan.outlines, execution.outputs, executor, sink);
    });
  }
  summary.stages = workers.stages();
}

}  // namespace cytomill::slide

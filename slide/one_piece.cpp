#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "codec/geojson.h"
#include "codec/memory_estimate.h"
#include "core/base/refuse.h"
#include "core/image/label_numbers.h"
#include "slide/output/delivery.h"
#include "slide/slide_plan.h"
#include "slide/tiling/pass.h"

namespace cytomill::slide {
namespace {

// Nothing tells where the pixels of a cropped or resized result lie in the slide.
Placement placement_of(Commission& commission, const std::string& name, const Shape& objects) {
  const Placement placement = commission.view().placement();
  if (Rect::of(objects) == Rect::of(commission.shapes.front())) return placement;
  commission.summary.warnings.push_back(
      fmt::format("{}: its positions are in its own {}x{} pixels, not in the slide's", name,
                  objects.width, objects.height));
  return {};
}

void place_table(Commission& commission, const Output& output, Table& table) {
  for (const Stage& stage : commission.plan.stages) {
    const Step& step = stage.steps.front();
    if (step.slot != output.slot || step.spec->name != "measure") continue;
    placement_of(commission, output.name, step.input_shape()).apply(table);
  }
}

void send_outlines(Commission& commission, const OutlineSource& source,
                   const std::vector<Data>& outputs, Host& host, Receiver& receiver) {
  const auto& objects = std::get<Image>(outputs[source.objects]);
  const Placement placement = placement_of(commission, "geojson", objects.shape());
  OutlineFrame frame = commission.frame_of(source);
  if (Rect::of(objects.shape()) != Rect::of(commission.shapes.front())) frame.orientation = 1;
  in_context([] { return std::string("geojson"); },
             [&] { host.reserve(geojson_bytes(objects, nullptr)); });
  Outlines outlines;
  try {
    outlines = trace_outlines(objects, kMaxGeoJsonCorners);
  } catch (const Error& refusal) {
    if (refusal.code() != ErrorCode::kInvalidArgument) throw;
    commission.summary.warnings.push_back(geojson_left_out(refusal));
    return;
  }
  const auto feature_of = [&](std::size_t row) {
    placement.apply(outlines.shapes[row]);
    return Feature{outlines.labels[row], geojson_geometry(std::move(outlines.shapes[row]), frame)};
  };
  send_geojson(receiver, outlines.labels.size(), feature_of,
               source.measurements ? &std::get<Table>(outputs[*source.measurements]) : nullptr);
}

Execution run_whole(Commission& commission, Crew& crew, Host& host) {
  Plan plan = plan_piece(commission.request.program, commission.shapes, host, commission.bounds,
                         commission.pixel_sizes_um);
  // The inputs are kept, in case the request runs again, and the outputs until they are sent.
  std::uint64_t held_bytes = 0;
  for (const Shape& shape : commission.shapes) held_bytes += shape.bytes();
  for (const Output& output : plan.outputs) held_bytes += plan.shapes[output.slot].bytes();
  host.reserve(held_bytes);
  std::vector<Host::Input> inputs;
  for (const auto& view : commission.views) {
    const auto whole =
        std::make_shared<Image>(view->read_whole(crew, std::pmr::new_delete_resource()));
    inputs.push_back({[whole, &host] {
      return cropped(*whole, Rect::of(whole->shape()), host.backend().host_memory());
    }});
  }
  return host.run(std::move(plan), inputs);
}

}  // namespace

void run_in_one_piece(Commission& commission, Host& host, Receiver& receiver) {
  Summary& summary = commission.summary;
  if (commission.request.tissue_only)
    summary.warnings.emplace_back("--tissue-only skips nothing in one piece");
  Crew crew(host, receiver, commission.bounds.threads,
            static_cast<int>(commission.views.size()) + 1);
  Execution execution = run_whole(commission, crew, host);
  crew.add_times(execution.stages);
  summary.values = std::move(execution.values);
  std::ranges::move(execution.warnings, std::back_inserter(summary.warnings));

  std::vector<std::pair<std::size_t, Rect>> squares;
  for (std::size_t i = 0; i < summary.results.size(); ++i) {
    if (auto* table = std::get_if<Table>(&execution.outputs[i])) {
      place_table(commission, commission.plan.outputs[i], *table);
      send_table(receiver, summary.results[i].name, *table);
      continue;
    }
    const auto& image = std::get<Image>(execution.outputs[i]);
    if (image.type() == Type::kLabels) summary.results[i].object_count = count_objects(image);
    for_each_square(Rect::of(image.shape()), result_tile_side(image.type()),
                    [&](const Rect& part) { squares.emplace_back(i, part); });
  }
  crew.run_pass(static_cast<int>(squares.size()), [&](int square) {
    const std::size_t i = squares[square].first;
    const auto& image = std::get<Image>(execution.outputs[i]);
    crew.timed("encode", [&] {
      send_pixels(receiver, summary.results[i].name, image, Rect::of(image.shape()),
                  squares[square].second);
    });
  });
  if (commission.outlines) {
    crew.timed("outline", [&] {
      send_outlines(commission, *commission.outlines, execution.outputs, host, receiver);
    });
  }
  summary.stages = crew.stages();
}

}  // namespace cytomill::slide

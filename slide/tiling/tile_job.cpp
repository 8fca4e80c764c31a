#include "slide/tiling/tile_job.h"

#include <algorithm>
#include <utility>

#include "core/base/refuse.h"
#include "pipeline/plan/plan_cost.h"
#include "slide/reduce/kept_maps.h"

namespace cytomill::slide {

TileJob::TileJob(TilingContext& context, int number, std::span<const Needs> needs, Place& in_gate)
    : tile(number),
      area(context.grid.area(number)),
      window(area),
      place(in_gate),
      context_(context),
      graph_(context.graph),
      needed_(graph_.size()) {
  find_window(needs);
  if (window.pixels() > context.slide_limits.piece_pixels) {
    refuse(Limit::kPixels,
           "a tile with its margins is {}x{}; the limit is {} pixels (--max-pixels), so lower "
           "--tile or --overlap",
           window.width(), window.height(), context.slide_limits.piece_pixels);
  }
  place.reset();
  context.make_room_for(window.pixels());
  place.emplace(context.gate, kWindowPixelBytes * window.pixels());
  run();
}

void TileJob::find_window(std::span<const Needs> needs) {
  const auto need = [&](Slot slot, const Rect& part, int halo) {
    needed_[slot] = needed_[slot].with(context_.grid.around(part, halo));
    window = window.with(needed_[slot]);
  };
  // Results beyond the overlap depend on the window, which must then not depend on what was kept.
  bool is_exact = !context_.cuts_clumps;
  for (const Needs& own : needs) {
    is_exact = is_exact && own.halo < context_.overlap.most;
    for (const Slot slot : own.results) {
      need(slot, area, own.halo);
      results_.try_emplace(slot, Table{});
    }
  }
  for (Slot slot = graph_.size(); slot-- > 0;) {
    if (!is_computed(slot)) continue;
    const Node& node = graph_[slot];
    if (is_exact && node.kept != nullptr && node.kept->hold(needed_[slot], held_)) {
      kept_.insert(slot);
      continue;
    }
    const int halo = node.step.halo() + (node.clump_halo ? node.clump_halo(needed_[slot]) : 0);
    for (const Operand& operand : node.step.operands) {
      // Markers that are not complete lie in the step's own clumps, which they take whole anyway.
      const bool is_confined = operand.shape.type == Type::kLabels && !graph_[operand.slot].pixels;
      need(operand.slot, needed_[slot], is_confined ? 0 : halo);
    }
  }
}

void TileJob::run() {
  for (auto& [slot, result] : results_) {
    if (is_computed(slot)) continue;
    const Input input{slot, graph_.shape(slot).type};
    if (std::optional<JpegTiles> tiles = read_jpeg_tiles(input); tiles || kept_.contains(slot)) {
      inputs_.push_back(input);
      offers_.push_back(offer(input, std::move(tiles)));
      outputs_.push_back(slot);
    } else {
      result = std::get<Image>(read(input));
    }
  }
  Program program = make_program();
  if (outputs_.empty()) return;
  std::vector<Shape> shapes;
  shapes.reserve(inputs_.size());
  for (const Input& input : inputs_)
    shapes.push_back(window.shape(graph_.shape(input.slot).with(input.type)));
  Execution execution = context_.executor.run(
      plan_piece(std::move(program), shapes, context_.executor, context_.slide_limits), offers_);
  context_.workers.add_times(execution.stages);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!offers_[i].decoder.empty())
      context_.workers.note_decoder(inputs_[i].slot, offers_[i].decoder);
  }
  offers_.clear();
  for (std::size_t i = 0; i < outputs_.size(); ++i)
    results_.at(outputs_[i]) = std::move(execution.outputs[i]);
}

bool TileJob::is_computed(Slot slot) const {
  return !needed_[slot].is_empty() && !graph_[slot].pixels && !kept_.contains(slot);
}

Decoded TileJob::read(const Input& input) {
  std::pmr::memory_resource* memory = context_.executor.backend().host_memory();
  return context_.workers.timed("read", [&]() -> Decoded {
    if (kept_.contains(input.slot)) return graph_[input.slot].kept->read(window, memory);
    const RegionSource& source = *graph_[input.slot].pixels;
    const auto* objects = dynamic_cast<const TiledLabels*>(&source);
    if (objects == nullptr) return source.read(window, memory);
    if (input.type == Type::kMask) return objects->read_as_mask(window, memory);
    if (!labels_.contains(input.slot)) labels_[input.slot] = objects->local_labels(window);
    return labels_[input.slot].draw(memory);
  });
}

std::optional<JpegTiles> TileJob::read_jpeg_tiles(const Input& input) const {
  if (!context_.executor.backend().decodes_jpeg_tiles() || kept_.contains(input.slot))
    return std::nullopt;
  return context_.workers.timed("read",
                                [&] { return graph_[input.slot].pixels->read_jpeg_tiles(window); });
}

// Pixels are read here and now, because the server's decoding threads are few, and a lane waits for
// them.
TileExecutor::Input TileJob::offer(const Input& input, std::optional<JpegTiles> tiles) {
  const auto ready = std::make_shared<std::optional<Decoded>>();
  const auto result = results_.find(input.slot);
  const Image* known = result != results_.end() ? std::get_if<Image>(&result->second) : nullptr;
  if (known != nullptr && known->type() == input.type) {
    *ready = cropped(*known, Rect::of(known->shape()), context_.executor.backend().host_memory());
  } else if (!tiles) {
    *ready = read(input);
  }
  return {[this, input, ready] {
            std::optional<Decoded> pixels = std::exchange(*ready, std::nullopt);
            return pixels ? std::move(*pixels) : read(input);
          },
          std::move(tiles)};
}

TileJob::Input TileJob::input_for(const Operand& operand) const {
  const Type stored = graph_.shape(operand.slot).type;
  return {operand.slot, stored == Type::kLabels ? operand.shape.type : stored};
}

// A node's step, told where the tile lies in the window, and the window in the slide.
Step TileJob::fitted(Slot slot) const {
  Step step = graph_[slot].step;
  const Rect inner = area.seen_from(window);
  step.origin = window.moved(step.origin.x, step.origin.y).corner();
  step.value_sources.clear();
  if (graph_[slot].crops_to_tile) {
    for (const auto& [name, value] : {std::pair{"x", inner.left},
                                      {"y", inner.top},
                                      {"width", inner.width()},
                                      {"height", inner.height()}})
      step.arguments.set(name, static_cast<double>(value), true);
  }
  if (!step.partial) return step;
  const auto request = std::make_shared<PartialRequest>(*step.partial);
  request->inner = inner;
  request->corner = window.corner();
  if (const Slot input = step.operands.front().slot; labels_.contains(input)) {
    request->lies_elsewhere = {0};
    for (const Label object : objects_in(input))
      request->lies_elsewhere.push_back(graph_.objects(input).tiles_of(object) > 1 ? 1 : 0);
  }
  step.partial = request;
  return step;
}

Program TileJob::make_program() {
  std::vector<Slot> computed;
  for (Slot slot = 0; slot < graph_.size(); ++slot) {
    if (!is_computed(slot)) continue;
    computed.push_back(slot);
    for (const Operand& operand : graph_[slot].step.operands) {
      const Input input = input_for(operand);
      if (is_computed(operand.slot) || std::ranges::count(inputs_, input) > 0) continue;
      inputs_.push_back(input);
      offers_.push_back(offer(input, read_jpeg_tiles(input)));
    }
  }
  const auto place_of = [&](Slot slot) -> Slot {
    return inputs_.size() + (std::ranges::lower_bound(computed, slot) - computed.begin());
  };
  Program program{std::vector<std::string>(inputs_.size()), {}, {}};
  for (Slot input = 0; input < outputs_.size(); ++input) program.outputs.push_back({"", input});
  for (const Slot slot : computed) {
    Step& step = program.steps.emplace_back(fitted(slot));
    step.slot = place_of(slot);
    for (Operand& operand : step.operands) {
      operand.slot = is_computed(operand.slot)
                         ? place_of(operand.slot)
                         : std::ranges::find(inputs_, input_for(operand)) - inputs_.begin();
    }
    if (!results_.contains(slot)) continue;
    program.outputs.push_back(
        {.name = "", .slot = step.slot, .is_shelved = graph_[slot].is_shelved});
    outputs_.push_back(slot);
  }
  return program;
}

Plan plan_piece(Program program, std::span<const Shape> inputs, TileExecutor& executor,
                const SlideLimits& slide_limits, std::vector<double> pixel_sizes_um) {
  return plan_within(slide_limits.limits, slide_limits.piece_pixels, executor.backend(),
                     std::move(program), inputs, std::move(pixel_sizes_um));
}

}  // namespace cytomill::slide

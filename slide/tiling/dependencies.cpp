#include "slide/tiling/dependencies.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/base/cancellation.h"

namespace cytomill::slide {
namespace {

// The labels that a table has measured. For any other node, that node.
Slot labels_behind(const Graph& graph, Slot slot) {
  while (graph.shape(slot).type == Type::kTable) slot = graph[slot].step.operands.front().slot;
  return slot;
}

// The node that gave out the numbers which those labels, or that table's rows, still have.
Slot numbered_by(const Graph& graph, Slot slot) {
  while (graph[slot].step.spec != nullptr) {
    const Step& step = graph[slot].step;
    const std::optional<std::size_t> source = step.keeps_numbers_of();
    if (!source) break;
    slot = step.operands[*source].slot;
  }
  return slot;
}

// For a step that looks objects up in a second table: the node whose numbers it finds there. That
// is the table itself, or for `children` the labels that were measured as its parents.
Slot looked_up_by(const Graph& graph, const Step& step) {
  Slot table = step.operands.back().slot;
  if (step.spec->name != "children") return table;
  while (graph[table].step.spec->derive != nullptr) table = graph[table].step.operands.front().slot;
  return graph[table].step.operands.back().slot;
}

bool looks_up(const Step& step) {
  return step.tiling().reduction == Reduction::kWholeTables && step.operands.size() > 1;
}

// An object's number, like a count of objects, depends on every tile.
bool reads_numbers(const Graph& graph, const Step& step) {
  const Arguments& arguments = step.arguments;
  const bool chooses_by_number =
      arguments.given("label") ||
      (arguments.given("range") && arguments.has("column") && arguments.word("column") == "label");
  const bool pairs_unrelated_objects =
      looks_up(step) && numbered_by(graph, step.operands.front().slot) !=
                            numbered_by(graph, looked_up_by(graph, step));
  const bool reads_count = std::ranges::any_of(step.value_sources, [&](Slot source) {
    return graph.shape(source).type == Type::kLabels || graph[source].step.tabulates_objects();
  });
  return chooses_by_number || pairs_unrelated_objects || reads_count;
}

// A set of objects' labels, as a flag for each.
using Labels = std::vector<bool>;

// What must be right of one node.
struct Need {
  PixelSet area;    // These pixels, and the whole of each object whose box meets them.
  Labels labels{};  // These objects too, wherever they lie.

  void add(const Labels& more) {
    labels.resize(std::max(labels.size(), more.size()));
    for (std::size_t label = 0; label < more.size(); ++label)
      labels[label] = labels[label] || more[label];
  }
};

class Tracer {
 public:
  Tracer(const TilingContext& context, const PixelSet& near)
      : context_(context),
        graph_(context.graph),
        near_(near),
        needs_(graph_.size(), Need{nothing()}) {}

  PixelSet trace(const StepSpec& assignment, const PixelSet& annotated) && {
    for (Slot slot = graph_.size(); slot-- > 0;) {
      const Node& node = graph_[slot];
      Need need = std::move(needs_[slot]);
      if (node.step.spec == &assignment) need.area.add(annotated);
      // Inputs and statistics are right in every tile.
      if (node.step.spec == nullptr || context_.unannotated.steps.contains(&node.step)) continue;
      if (need.area.is_empty()) continue;
      pass_on(node, need);
      // What is not stored is computed where it is read, whether that tile is skipped or not.
      if (node.pixels) searched_.add(need.area);
      boxes_.erase(slot);
    }
    return std::move(searched_);
  }

 private:
  [[nodiscard]] PixelSet nothing() const { return PixelSet(context_.grid.whole()); }

  // Adds to the operands' needs. It widens the node's own area to what the step has to search.
  void pass_on(const Node& node, Need& need) {
    const Step& step = node.step;
    const std::optional<Reduction> reduction = step.tiling().reduction;
    if (reduction == Reduction::kComponents) {
      // The pixels around an object show that it ends there.
      add_boxes(step.slot, chosen(step.slot, need), 1, need.area);
    } else if (reduction == Reduction::kKeptNumbers) {
      // An object starts from all of its source, which may lie in several clumps.
      const Labels labels = chosen(step.slot, need);
      const Slot source = step.operands[step.keeps_numbers_of().value_or(0)].slot;
      add_boxes(step.slot, labels, 0, need.area);
      add_boxes(source, labels, step.halo(), need.area);
      needs_[source].add(labels);
    } else if (reduction) {
      pass_on_objects(step, need);
      return;
    }
    PixelSet read = need.area;
    if (node.clump_boxes != nullptr) {
      for (const Rect& box : *node.clump_boxes) {
        if (need.area.meets(box)) read.add(box.grown(1));
      }
      // Clumps are measured only in searched tiles, even if their mask is right in all.
      searched_.add(read, step.halo());
    }
    for (const Operand& operand : step.operands) needs_[operand.slot].area.add(read, step.halo());
  }

  // For a step that measures, chooses or paints its input's objects, and changes none of them.
  void pass_on_objects(const Step& step, Need& need) {
    const Slot input = step.operands.front().slot;
    const Slot objects = labels_behind(graph_, input);
    if (step.shape.type == Type::kLabels && !step.keeps_numbers_of()) {
      // The input has other numbers, so a corner of its box stands for each object.
      for_each_box(step.slot, std::exchange(need.labels, {}), [&](const Rect& box) {
        need.area.add({box.left, box.top, box.left + 1, box.top + 1});
      });
    }
    const Labels labels = chosen(objects, need);
    needs_[input].area.add(need.area);
    needs_[input].add(labels);
    if (step.operands.size() == 1) return;
    PixelSet read = need.area;
    if (!looks_up(step)) {
      add_boxes(objects, labels, 0, read);
    } else {
      const Slot other = looked_up_by(graph_, step);
      needs_[other].area.add(need.area);
      needs_[other].add(labels);
      // Children are the objects that lie on their parents.
      if (other != step.operands.back().slot) add_boxes(other, labels, 0, read);
    }
    for (const Operand& operand : std::span(step.operands).subspan(1))
      needs_[operand.slot].area.add(read);
  }

  // All of a node's objects that a need calls for.
  Labels chosen(Slot objects, const Need& need) {
    // Nuclei and cells are shorter than this.
    constexpr int kLongSide = 128;
    const std::vector<Rect>& boxes = boxes_of(objects);
    Labels labels = need.labels;
    labels.resize(std::max(labels.size(), boxes.size()));
    for (std::size_t label = 0; label < boxes.size(); ++label) {
      const Rect& box = boxes[label];
      const bool is_long = std::max(box.width(), box.height()) > kLongSide;
      labels[label] = labels[label] || need.area.meets(box) || (is_long && near_.meets(box));
    }
    return labels;
  }

  void add_boxes(Slot objects, const Labels& labels, int margin, PixelSet& area) {
    for_each_box(objects, labels, [&](const Rect& box) { area.add(box.grown(margin)); });
  }

  template <class Visit>
  void for_each_box(Slot objects, const Labels& labels, const Visit& visit) {
    const std::vector<Rect>& boxes = boxes_of(objects);
    for (std::size_t label = 0; label < std::min(labels.size(), boxes.size()); ++label) {
      if (labels[label] && !boxes[label].is_empty()) visit(boxes[label]);
    }
  }

  // By label. A label that no object has gets an empty box.
  const std::vector<Rect>& boxes_of(Slot slot) {
    const auto [entry, is_new] = boxes_.try_emplace(slot);
    std::vector<Rect>& boxes = entry->second;
    const TiledLabels& objects = graph_.objects(slot);
    if (!is_new || objects.count() == 0) return boxes;
    boxes.resize(objects.label_of(objects.count()) + 1);
    for (int tile = 0; tile < context_.grid.count(); ++tile) {
      if (!objects.has_any_in(tile)) continue;
      const std::vector<Run> runs = objects.runs_in(context_.grid.area(tile));
      cancellation_point(std::ssize(runs));
      for (const Run& run : runs) {
        Rect& box = boxes[objects.label_of(run.label)];
        box = box.with(run.box());
      }
    }
    return boxes;
  }

  const TilingContext& context_;
  const Graph& graph_;
  const PixelSet& near_;
  std::vector<Need> needs_;  // By node.
  PixelSet searched_ = nothing();
  // These fit in the memory that was reserved for numbering the objects, which is free by now.
  std::map<Slot, std::vector<Rect>> boxes_;
};

}  // namespace

bool has_local_dependencies(const Graph& graph) {
  for (Slot slot = 0; slot < graph.size(); ++slot) {
    const Step& step = graph[slot].step;
    if (step.spec == nullptr) {
      // An object of an input may have further parts anywhere.
      if (step.shape.type == Type::kLabels) return false;
      continue;
    }
    const Tiling tiling = step.tiling();
    // Only the image's border shows that background is no hole.
    if (tiling.reduction == Reduction::kHoles) return false;
    if (tiling.kind == Tiling::Kind::kPerClump && !tiling.clump_mask) return false;
    if (reads_numbers(graph, step)) return false;
  }
  return true;
}

PixelSet needed_pixels(const TilingContext& context, const AnnotationSet& annotations,
                       const PixelSet& annotated, const PixelSet& near) {
  return Tracer(context, near).trace(annotations.assignment(), annotated);
}

}  // namespace cytomill::slide

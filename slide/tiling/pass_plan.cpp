#include "slide/tiling/pass_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "pipeline/steps/objects.h"
#include "slide/reduce/kept_maps.h"

namespace cytomill::slide {
namespace {

TileReducerPtr make_reducer(Reduction reduction, TilingContext& context, Slot slot) {
  switch (reduction) {
    case Reduction::kThreshold: return make_threshold_reducer(context, slot);
    case Reduction::kPercentiles: return make_normalize_reducer(context, slot);
    case Reduction::kMoments:
    case Reduction::kSharpness: return make_statistics_reducer(context, slot);
    case Reduction::kHysteresis: return make_canny_reducer(context, slot);
    case Reduction::kHoles: return make_fill_holes_reducer(context, slot);
    case Reduction::kComponents: return make_label_reducer(context, slot);
    case Reduction::kKeptNumbers: return make_kept_numbers_reducer(context, slot);
    case Reduction::kMeasurements: return make_measure_reducer(context, slot);
    case Reduction::kSelection: return make_filter_reducer(context, slot);
    case Reduction::kWholeTables: return make_table_reducer(context, slot);
    case Reduction::kObjectMeans: break;
  }
  return make_paint_reducer(context, slot);
}

// Whether the reducer only fixes its step's arguments, and leaves the pixels to each tile.
bool only_fixes_arguments(Reduction reduction) {
  return reduction == Reduction::kThreshold || reduction == Reduction::kPercentiles;
}

// Puts a node's pixels in the spool, where later passes read them.
class SpoolWriter final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  void begin_pass(int) override {
    store_ = std::make_shared<PixelStore>(context_.folder, context_.grid, step().shape);
    wanted_ = {slot_};
  }
  void take(TileJob& job) override {
    store_->put(job.tile, cropped(job.image(slot_), job.area.seen_from(job.window)));
  }
  void end_pass(int) override { node().pixels = store_; }
  [[nodiscard]] const char* stage() const override { return "spool"; }

 private:
  std::shared_ptr<PixelStore> store_;
};

// A mask that is set in the tiles that are not skipped.
struct SearchedTiles final : RegionSource {
  explicit SearchedTiles(const Grid& tiles) : grid(tiles) {}

  [[nodiscard]] Image read(const Rect& area, std::pmr::memory_resource* memory) const override {
    Image mask = Image::zeros(area.shape({Type::kMask}), memory);
    grid.for_each_in(area, [&](int tile, const Rect& part) {
      for (int y = part.top; y < part.bottom && !grid.is_skipped(tile); ++y)
        draw({y, part.left, part.right, 1}, mask, area);
    });
    return mask;
  }

  const Grid& grid;
};

}  // namespace

PassPlan::PassPlan(TilingContext& context, const Plan& plan,
                   std::span<const std::shared_ptr<const RegionSource>> inputs)
    : context_(context) {
  for (Slot slot = 0; slot < inputs.size(); ++slot) {
    Node input{{}, inputs[slot]};
    input.step.shape = plan.shapes[slot];
    nodes_[slot] = context.graph.add(std::move(input));
    times_.push_back({.stored = 0});
  }
  for (Slot slot = 0; slot < inputs.size(); ++slot) {
    if (plan.shapes[slot].type == Type::kLabels)
      nodes_[slot] = add_objects(slot, plan.inputs[slot]);
  }
  for (const Stage& stage : plan.stages)
    nodes_[stage.steps.front().slot] = add_step(stage.steps.front());
  store_masks_that_wait();
  passes_of_steps_ = passes_;
}

// Steps read labels as objects, so the first pass gathers those of an input.
Slot PassPlan::add_objects(Slot input, const std::string& name) {
  Node objects;
  objects.step.label = name;
  objects.step.shape = context_.graph.shape(input);
  objects.step.operands = {{input}};
  const Slot slot = context_.graph.add(std::move(objects));
  const int ready = add(make_input_labels_reducer(context_, slot), 0);
  times_.push_back({.ready = ready, .stored = ready});
  return slot;
}

Slot PassPlan::add_step(Step step) {
  const Tiling tiling = step.tiling();
  for (Slot& source : step.value_sources) source = node_of(source);
  for (Operand& operand : step.operands) {
    operand.slot = node_of(operand.slot);
    // A reducer reads results itself, so no lane converts them for it.
    if (tiling.kind == Tiling::Kind::kReduction) operand.slot = converted(operand, step.label);
  }
  if (tiling.preparation) {
    Slot& prepared = step.operands[tiling.preparation->operand].slot;
    prepared = time(context_.graph.derive(tiling.preparation->step, prepared, step.label));
  }
  if (tiling.kind != Tiling::Kind::kPerClump) return time(context_.graph.add({std::move(step)}));

  const std::optional<std::size_t> mask = tiling.clump_mask;
  if (!mask) {
    const int halo = halo_without_mask(context_, step);
    return time(context_.graph.add(
        {.step = std::move(step), .clump_halo = [halo](const Rect&) { return halo; }}));
  }
  MeasuredClumps& measured = clumps_[step.operands[*mask].slot];
  if (measured.clumps == nullptr)
    measured.mask = without_skipped_tiles(converted(step.operands[*mask], step.label), step.label);
  if (context_.may_skip_tiles) step.operands[*mask].slot = measured.mask;
  const Slot slot = context_.graph.add({std::move(step)});
  if (measured.clumps == nullptr) {
    auto clumps = std::make_unique<Clumps>(context_, slot, measured.mask);
    measured.clumps = clumps.get();
    measured.ready = add(std::move(clumps), times_[measured.mask].ready);
  }
  context_.graph[slot].clump_halo = std::bind_front(&Clumps::halo_around, measured.clumps);
  context_.graph[slot].clump_boxes = &measured.clumps->boxes();
  return time(slot, &measured);
}

// Clumps are measured only in the tiles that are searched, so they must end where those do.
Slot PassPlan::without_skipped_tiles(Slot mask, const std::string& label) {
  if (!context_.may_skip_tiles) return mask;
  Node searched{{}, std::make_shared<SearchedTiles>(context_.grid)};
  searched.step.shape = context_.graph.shape(mask);
  const Slot other = context_.graph.add(std::move(searched));
  times_.push_back({.stored = 0});
  const Slot slot = context_.graph.derive("and with=input", mask, label);
  context_.graph[slot].step.operands.back().slot = other;
  return time(slot);
}

// Whether a step, with its `own` clumps if it has any, can read that operand before it is final.
bool PassPlan::can_follow(const Step& step, std::size_t operand, const Clumps* own) const {
  const Slot slot = step.operands[operand].slot;
  const std::optional<Reduction> reduction = step.tiling().reduction;
  if (times_[slot].lies_in == nullptr || !reduction) return false;
  const std::optional<Reduction> source = context_.graph[slot].step.tiling().reduction;
  switch (*reduction) {
    case Reduction::kComponents: return true;
    case Reduction::kKeptNumbers:
      return source == Reduction::kComponents && times_[slot].lies_in == own &&
             operand == step.keeps_numbers_of();
    case Reduction::kMeasurements:
    case Reduction::kSelection:
    case Reduction::kObjectMeans: {
      // The samples of all the objects on seams would have to wait for the end of the pass.
      const Measurements columns = measurements(step);
      return operand == 0 && source != Reduction::kComponents && !columns.has_medians &&
             !columns.has_parent;
    }
    default: return false;
  }
}

// For the graph's newest node.
Slot PassPlan::time(Slot slot, const MeasuredClumps* measured) {
  const Step& step = context_.graph[slot].step;
  const Tiling tiling = step.tiling();
  const Clumps* clumps = measured != nullptr && tiling.stays_in_clumps ? measured->clumps : nullptr;
  // The first pass in which all that it reads is final.
  int settled = measured != nullptr ? measured->ready : 0;
  Times own{.start = clumps != nullptr ? settled - 1 : settled};
  const Clumps* followed = nullptr;
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    const Times& source = times_[step.operands[i].slot];
    const bool follows = can_follow(step, i, clumps);
    if (follows) followed = source.lies_in;
    own.start = std::max(own.start, follows ? source.start : source.ready);
    settled = std::max(settled, source.ready);
  }
  for (const Slot source : step.value_sources)
    own.start = std::max(own.start, times_[source].ready);
  const bool is_early = own.start < settled;
  own.ready = std::max(own.start, settled);
  if (!tiling.reduction) {
    own.lies_in = clumps;
  } else {
    // A filter that does not start early reads stored objects, and its window holds no clumps.
    if (step.shape.type == Type::kLabels && (is_early || tiling.reduction != Reduction::kSelection))
      own.lies_in = followed;
    const Clumps* early_in = clumps != nullptr ? clumps : followed;
    TileReducerPtr reducer = make_reducer(*tiling.reduction, context_, slot);
    if (reducer->passes() == 0) own.between_passes = reducer.get();
    own.ready = add(std::move(reducer), own.start, is_early ? early_in : nullptr);
    if (!only_fixes_arguments(*tiling.reduction)) own.stored = own.ready;
  }
  times_.push_back(own);
  return slot;
}

// Returns the first pass after its last.
int PassPlan::add(TileReducerPtr reducer, int first_pass, const Clumps* early_in) {
  const int end = first_pass + reducer->passes();
  entries_.push_back({std::move(reducer), first_pass, early_in});
  passes_ = std::max(passes_, end);
  return end;
}

Slot PassPlan::converted(const Operand& operand, const std::string& label) {
  if (operand.shape == context_.graph.shape(operand.slot)) return operand.slot;
  const char* same_pixels = operand.shape.type == Type::kMask ? "or with=input" : "gray";
  return time(context_.graph.derive(same_pixels, operand.slot, label));
}

// A mask takes little room, and saves all the steps that led to it. An image is computed again:
// as f32, it would take more disk than many a node has.
void PassPlan::store_masks_that_wait() {
  std::set<Slot> waiting;
  for (Slot slot = 0; slot < times_.size(); ++slot) {
    for (const Operand& operand : context_.graph[slot].step.operands) {
      const Times& source = times_[operand.slot];
      if (context_.graph.shape(operand.slot).type == Type::kMask && source.stored == kNever &&
          times_[slot].start > source.ready) {
        waiting.insert(operand.slot);
      }
    }
  }
  for (const Slot slot : waiting) store(slot);
}

Slot PassPlan::derive(std::string_view text, Slot from) {
  return time(context_.graph.derive(text, from, context_.graph[from].step.label));
}

void PassPlan::add_reader(TileReducerPtr reducer, Slot of) {
  add(std::move(reducer), times_[of].ready);
}

void PassPlan::add_sender(TileReducerPtr reducer, Slot of) {
  add_reader(std::move(reducer), of);
  entries_.back().is_sender = true;
}

int PassPlan::postpone_senders() {
  const int before = passes_;
  for (Entry& entry : entries_) {
    if (!entry.is_sender) continue;
    entry.first_pass = std::max(entry.first_pass, passes_of_steps_);
    passes_ = std::max(passes_, entry.first_pass + entry.reducer->passes());
  }
  return passes_ - before;
}

void PassPlan::store(Slot slot) {
  add_reader(std::make_unique<SpoolWriter>(context_, slot), slot);
  times_[slot].stored = std::min(times_[slot].stored, times_[slot].ready + 1);
}

void PassPlan::keep_maps() {
  const bool may_run_again = std::ranges::any_of(entries_, &Entry::early_in);
  for (Slot slot = 0; slot < times_.size(); ++slot) {
    if (!context_.graph[slot].step.model || passes_that_read(slot) < (may_run_again ? 1 : 2))
      continue;
    // It comes first, so that its pass has ended before any tile runs again.
    entries_.insert(entries_.begin(),
                    {std::make_unique<KeptMaps>(context_, slot), times_[slot].ready});
  }
}

void PassPlan::settle(Slot slot, Node finished) {
  finished.kept = nullptr;  // Its maps went with the earlier round's plan.
  context_.graph[slot] = std::move(finished);
  times_[slot].is_settled = true;
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.reducer->step().slot == slot && entry.first_pass < passes_of_steps_;
  });
}

int PassPlan::passes_that_read(Slot slot) const {
  int count = 0;
  for (int pass = 0; pass < passes_; ++pass) {
    std::vector<bool> is_read(times_.size());
    for (const Entry& entry : entries_) {
      if (pass >= entry.first_pass && pass < entry.first_pass + entry.reducer->passes())
        is_read[entry.reducer->step().slot] = true;
    }
    for (Slot later = times_.size(); --later > slot;) {
      if (!is_read[later] || times_[later].stored <= pass) continue;
      for (const Operand& operand : context_.graph[later].step.operands)
        is_read[operand.slot] = true;
    }
    count += is_read[slot] ? 1 : 0;
  }
  return count;
}

std::vector<PassPlan::ScheduledReducer> PassPlan::begin(int pass) {
  for (Slot slot = 0; slot < times_.size(); ++slot) {
    Step& step = context_.graph[slot].step;
    if (step.spec == nullptr || times_[slot].start != pass || times_[slot].is_settled) continue;
    resolve_runtime_arguments(step, context_.slide_limits.limits,
                              [&](const std::string& name) { return context_.values.at(name); });
    if (times_[slot].between_passes != nullptr) times_[slot].between_passes->end_pass(0);
    if (!step.spec->known_values) continue;
    for (const auto& [key, value] : step.spec->known_values(step.arguments)) {
      context_.values[step.value_name(key)] = value;
    }
  }
  std::vector<ScheduledReducer> scheduled;
  for (const Entry& entry : entries_) {
    const int own_pass = pass - entry.first_pass;
    if (own_pass >= 0 && own_pass < entry.reducer->passes())
      scheduled.push_back({entry.reducer.get(), own_pass, entry.early_in});
  }
  return scheduled;
}

}  // namespace cytomill::slide

#pragma once

// Reducers, which join the partial results that a back end gives for each tile. A reducer sees
// every tile, in one pass or two, and reports its step's values. It also produces pixels or a
// table, or sets the step's arguments so that each tile can run alone.

#include <memory>
#include <string>

#include "slide/tiling/tile_job.h"

namespace cytomill::slide {

class TileReducer {
 public:
  TileReducer(TilingContext& context, Slot slot) : context_(context), slot_(slot) {}
  virtual ~TileReducer() = default;

  // How many passes it needs. This is asked before runtime arguments are known. With 0, only
  // end_pass is called, once all that the step reads is final.
  [[nodiscard]] virtual int passes() const { return 1; }
  // `pass` counts this reducer's own passes, from 0.
  virtual void begin_pass(int /*pass*/) {}
  [[nodiscard]] virtual bool wants(int /*tile*/) const { return true; }
  [[nodiscard]] virtual Needs needs() const { return {wanted_}; }
  // Takes one tile. Several threads call it at once, each with another tile. A reducer that starts
  // early, as PassPlan explains, may get a tile again, which replaces what it took before.
  virtual void take(TileJob& /*job*/) {}
  virtual void end_pass(int /*pass*/) {}
  // The name under which its work is timed.
  [[nodiscard]] virtual const char* stage() const { return "join"; }

  [[nodiscard]] const Step& step() const { return node().step; }

 protected:
  [[nodiscard]] Node& node() const { return context_.graph[slot_]; }
  [[nodiscard]] Slot input() const { return step().operands.front().slot; }
  void report(const std::string& key, double value) const {
    if (!step().name.empty()) context_.values[step().value_name(key)] = value;
  }

  // These three add a node to the graph, on this step's behalf.
  [[nodiscard]] Slot derive(std::string_view text, Slot from) const {
    return context_.graph.derive(text, from, step().label);
  }
  [[nodiscard]] Slot own_part(Slot of) const { return context_.graph.own_part(of, step().label); }
  [[nodiscard]] Slot partial(std::string_view name, std::initializer_list<Slot> operands,
                             const PartialRequest& request = {}) const {
    Step like = step();
    like.operands.clear();
    for (const Slot slot : operands)
      like.operands.push_back({slot, nullptr, context_.graph.shape(slot)});
    return context_.graph.partial(name, std::move(like), request);
  }

  TilingContext& context_;
  Slot slot_;
  std::vector<Slot> wanted_;
};

using TileReducerPtr = std::unique_ptr<TileReducer>;
using ReducerFactory = TileReducerPtr (*)(TilingContext&, Slot);

template <class Reducer>
TileReducerPtr construct(TilingContext& context, Slot slot) {
  return std::make_unique<Reducer>(context, slot);
}

// From statistics.cpp.
extern const ReducerFactory make_threshold_reducer;
extern const ReducerFactory make_normalize_reducer;
extern const ReducerFactory make_statistics_reducer;
// From floods.cpp.
extern const ReducerFactory make_canny_reducer;
extern const ReducerFactory make_fill_holes_reducer;
// From labels.cpp.
extern const ReducerFactory make_label_reducer;
extern const ReducerFactory make_kept_numbers_reducer;
// For a node that stands for an input's objects, and whose operand is that input's pixels.
extern const ReducerFactory make_input_labels_reducer;
// From objects.cpp.
extern const ReducerFactory make_measure_reducer;
extern const ReducerFactory make_filter_reducer;
extern const ReducerFactory make_paint_reducer;
// From tables.cpp, for every step that reads a table.
extern const ReducerFactory make_table_reducer;

}  // namespace cytomill::slide

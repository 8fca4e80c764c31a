#pragma once

#include <limits>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/plan/plan.h"
#include "slide/reduce/clumps.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {

// Decides what each pass over the tiles does. It fills the graph from a plan, and gives each
// reducer the earliest passes in which all that it reads is final. Passes count from 0.
//
// Splitting clumps starts earlier. The peaks in a mask, their labels, and the basins that grow from
// those in the same mask all lie inside its clumps. A window that holds a tile's clumps whole
// therefore finds, filters and measures the tile's basins with no word from other tiles. Until the
// clumps are measured, that window is a guess, and tiles for which it was too small run again.
class PassPlan {
 public:
  struct ScheduledReducer {
    TileReducer* reducer;
    int own_pass;
    const Clumps* early_in;  // Null unless it starts early, in those clumps.
  };

  // No step of the plan may be fused, or need the whole image at once.
  PassPlan(TilingContext& context, const Plan& plan,
           std::span<const std::shared_ptr<const RegionSource>> inputs);

  // The node of one of the plan's slots.
  [[nodiscard]] Slot node_of(Slot planned) const { return nodes_.at(planned); }
  // Adds an internal step that the user did not write, as Graph::derive does, and schedules it.
  Slot derive(std::string_view text, Slot from);
  // Adds a reducer that reads a node, and starts once that node is final.
  void add_reader(TileReducerPtr reducer, Slot of);
  // Likewise, for a reducer that sends the node to the client.
  void add_sender(TileReducerPtr reducer, Slot of);
  // Makes the senders wait until the steps' passes are over. Returns how many passes that adds.
  int postpone_senders();
  // Stores a node in the spool, for later passes to read.
  void store(Slot slot);
  // Keeps the maps of each network that a tile may need more than once.
  void keep_maps();
  // Puts in a node that an earlier round has finished, and drops its reducers in the steps' passes.
  // The senders must have been postponed.
  void settle(Slot slot, Node finished);

  [[nodiscard]] int passes() const { return passes_; }
  // How many passes the plan's own steps take. After those, all objects and tables are complete.
  [[nodiscard]] int passes_of_steps() const { return passes_of_steps_; }
  // How many passes would read or compute a node's pixels.
  [[nodiscard]] int passes_that_read(Slot slot) const;
  // Starts a pass: fills in the runtime arguments that are known by now, runs the steps that need
  // no pass, and returns the reducers that take part. Call it once more after the last pass.
  std::vector<ScheduledReducer> begin(int pass);

 private:
  static constexpr int kNever = std::numeric_limits<int>::max();

  struct Times {
    int start = 0;  // The first pass in which its arguments are known and its operands at hand.
    int ready = 0;  // The first in which it is final.
    int stored = kNever;              // The first in which it has pixels.
    const Clumps* lies_in = nullptr;  // If set, some steps can follow it from its start.
    bool is_settled = false;
    TileReducer* between_passes = nullptr;  // Its reducer, if that needs no pass.
  };
  struct Entry {
    TileReducerPtr reducer;
    int first_pass;
    const Clumps* early_in = nullptr;
    bool is_sender = false;
  };
  struct MeasuredClumps {
    const Clumps* clumps = nullptr;
    Slot mask = 0;
    int ready = 0;
  };

  Slot add_objects(Slot input, const std::string& name);
  Slot add_step(Step step);
  Slot without_skipped_tiles(Slot mask, const std::string& label);
  [[nodiscard]] bool can_follow(const Step& step, std::size_t operand, const Clumps* own) const;
  Slot time(Slot slot, const MeasuredClumps* measured = nullptr);
  int add(TileReducerPtr reducer, int first_pass, const Clumps* early_in = nullptr);
  Slot converted(const Operand& operand, const std::string& label);
  void store_masks_that_wait();

  TilingContext& context_;
  std::map<Slot, Slot> nodes_;
  std::vector<Times> times_;  // By node. Reducers derive further ones, which have none.
  std::vector<Entry> entries_;
  std::map<Slot, MeasuredClumps> clumps_;  // By the node that is taken as a mask.
  int passes_ = 0;
  int passes_of_steps_ = 0;
};

}  // namespace cytomill::slide

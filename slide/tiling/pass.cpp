#include "slide/tiling/pass.h"

#include <algorithm>

#include "core/base/refuse.h"

namespace cytomill::slide {
namespace {

using Reducers = std::vector<TileReducer*>;

template <class Action>
void on_behalf_of(const TileReducer& reducer, const Action& action) {
  const std::string& label = reducer.step().label;
  if (label.empty()) return action();
  in_context([&] { return label; }, action);
}

bool is_given(const TilingContext& context, const TileReducer& reducer, int tile) {
  return !context.grid.is_skipped(tile) || context.unannotated.is_taken(tile, reducer.step());
}

void run_tile(TilingContext& context, int tile, Reducers reducers) {
  std::erase_if(reducers, [&](const TileReducer* reducer) {
    return !is_given(context, *reducer, tile) || !reducer->wants(tile);
  });
  std::vector<Needs> needs;
  for (const TileReducer* reducer : reducers) needs.push_back(reducer->needs());
  TileJob::Place place;
  TileJob job(context, tile, needs, place);
  for (TileReducer* reducer : reducers) {
    context.workers.timed(reducer->stage(),
                          [&] { on_behalf_of(*reducer, [&] { reducer->take(job); }); });
  }
}

}  // namespace

void run_pass(TilingContext& context, std::span<const PassPlan::ScheduledReducer> scheduled) {
  Reducers all;
  for (const PassPlan::ScheduledReducer& entry : scheduled) {
    on_behalf_of(*entry.reducer, [&] { entry.reducer->begin_pass(entry.own_pass); });
    all.push_back(entry.reducer);
  }
  std::vector<int> tiles;
  for (int tile = 0; tile < context.grid.count(); ++tile) {
    const auto takes = [&](const TileReducer* each) { return is_given(context, *each, tile); };
    if (std::ranges::any_of(all, takes)) tiles.push_back(tile);
  }
  context.workers.run_pass(std::ssize(tiles), [&](int i) { run_tile(context, tiles[i], all); });

  const auto run_again = [&](const Reducers& reducers, const Clumps& clumps, Clumps::Fit fit) {
    std::vector<int> chosen = tiles;
    std::erase_if(chosen, [&](int tile) { return reducers.empty() || clumps.fit_in(tile) != fit; });
    if (chosen.empty()) return;
    context.workers.add_passes(1);
    context.workers.run_pass(std::ssize(chosen),
                             [&](int i) { run_tile(context, chosen[i], reducers); });
  };
  for (const PassPlan::ScheduledReducer& entry : scheduled) {
    // Windows disagree about a clump that none holds whole, so there each step reads the complete
    // result of the one before.
    if (entry.early_in != nullptr)
      run_again({entry.reducer}, *entry.early_in, Clumps::Fit::kBeyondOverlap);
    context.workers.timed(entry.reducer->stage(), [&] {
      on_behalf_of(*entry.reducer, [&] { entry.reducer->end_pass(entry.own_pass); });
    });
    const auto* clumps = dynamic_cast<const Clumps*>(entry.reducer);
    if (clumps == nullptr) continue;
    Reducers guessed;
    for (const PassPlan::ScheduledReducer& later : scheduled) {
      if (later.early_in == clumps) guessed.push_back(later.reducer);
    }
    run_again(guessed, *clumps, Clumps::Fit::kBeyondGuess);
  }
}

}  // namespace cytomill::slide

#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "slide/tiling/context.h"

namespace cytomill::slide {

// The nodes that a reducer wants of a tile, and how far around it they must be right.
struct Needs {
  std::vector<Slot> results;
  int halo = 0;
};

// One tile's share of a pass. The steps that lead to what is needed run as one request on the back
// end, over a window that holds the tile and their halo.
class TileJob {
 public:
  using Place = std::optional<MemoryGate::Share>;

  // It gives up the thread's place in the gate for one that fits its window, and then runs.
  TileJob(TilingContext& context, int number, std::span<const Needs> needs, Place& in_gate);

  [[nodiscard]] Data& result(Slot slot) { return results_.at(slot); }
  [[nodiscard]] const Image& image(Slot slot) const { return std::get<Image>(results_.at(slot)); }
  template <class T>
  [[nodiscard]] T& partial(Slot slot) {
    return std::get<T>(std::get<Partial>(results_.at(slot)));
  }
  // For complete labels that a step has read: the object of each of the window's labels, from 1.
  [[nodiscard]] const std::vector<Label>& objects_in(Slot slot) const {
    return labels_.at(slot).objects;
  }

  const int tile;
  const Rect area;  // The tile's own pixels.
  // What the results cover, unless they follow Graph::own_part. They may be wrong beyond the halo.
  Rect window;
  Place& place;

 private:
  // Labels that a step takes as a mask are read as one.
  struct Input {
    Slot slot;
    Type type;

    bool operator==(const Input&) const = default;
  };

  void find_window(std::span<const Needs> needs);
  void run();
  [[nodiscard]] bool is_computed(Slot slot) const;
  [[nodiscard]] Decoded read(const Input& input);
  [[nodiscard]] std::optional<JpegTiles> read_jpeg_tiles(const Input& input) const;
  [[nodiscard]] TileExecutor::Input offer(const Input& input, std::optional<JpegTiles> tiles);
  [[nodiscard]] Input input_for(const Operand& operand) const;
  [[nodiscard]] Step fitted(Slot slot) const;
  Program make_program();

  TilingContext& context_;
  const Graph& graph_;
  std::vector<Rect> needed_;  // By node: where it must be right.
  std::set<Slot> kept_;       // The nodes whose maps are read, and not computed.
  std::vector<SharedValue> held_;
  std::map<Slot, Data> results_;
  std::map<Slot, TiledLabels::LocalLabels> labels_;
  // The request's. Inputs that it only decodes for the reducers come first in all three.
  std::vector<Input> inputs_;
  std::vector<TileExecutor::Input> offers_;
  std::vector<Slot> outputs_;
};

// Plans a tile's program for the executor's back end, and refuses one that is past the limits.
Plan plan_piece(Program program, std::span<const Shape> inputs, TileExecutor& executor,
                const SlideLimits& slide_limits, std::vector<double> pixel_sizes_um = {});

}  // namespace cytomill::slide

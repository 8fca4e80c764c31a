#pragma once

// The pipeline of a tiled slide, as a graph of whole-image results that tiles are computed from.

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/image/table.h"
#include "pipeline/language/program.h"
#include "pipeline/steps/partials.h"
#include "slide/read/region_source.h"
#include "slide/store/tiled_labels.h"

namespace cytomill::slide {

class KeptMaps;

// An input or a result of the whole image. One with no `pixels` is computed anew for each tile that
// needs it.
struct Node {
  Step step;  // An input has only the shape.
  std::shared_ptr<const RegionSource> pixels{};
  const KeptMaps* kept = nullptr;  // For a network, in place of `pixels`.
  Table table{};
  // For a step that reads whole clumps: the further halo that the clumps in an area need.
  std::function<int(const Rect&)> clump_halo{};
  // For such a step, if annotations skip tiles: the box of every clump, once those are measured.
  const std::vector<Rect>* clump_boxes = nullptr;
  bool crops_to_tile = false;
  bool is_shelved = false;
  // For label: the place of each object's first pixel, in ascending order.
  std::vector<std::uint64_t> first_pixels{};

  [[nodiscard]] Label object_starting_at(std::uint64_t place) const {
    return std::ranges::upper_bound(first_pixels, place) - first_pixels.begin();
  }
};

// The nodes, by slot. Each comes after those that it reads. The graph changes only between passes.
class Graph {
 public:
  Slot add(Node node);
  // Adds an internal step, written as in pipeline text, whose `input` is `from`. It has no name,
  // and so reports no values. Its errors are put down to the step with that label.
  Slot derive(std::string_view text, Slot from, const std::string& label);
  // Adds the part of an image or mask that lies in the tile. Steps that read it see nothing else.
  Slot own_part(Slot of, const std::string& label);
  // Adds one of partial_steps(), with the operands, arguments and label of `like`.
  Slot partial(std::string_view name, Step like, const PartialRequest& request);

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  Node& operator[](Slot slot) { return *nodes_[slot]; }
  const Node& operator[](Slot slot) const { return *nodes_[slot]; }
  [[nodiscard]] const Shape& shape(Slot slot) const { return nodes_[slot]->step.shape; }
  // The objects of a node whose labels are complete.
  [[nodiscard]] const TiledLabels& objects(Slot slot) const {
    return dynamic_cast<const TiledLabels&>(*nodes_[slot]->pixels);
  }

 private:
  std::vector<std::unique_ptr<Node>> nodes_;  // So that references to them stay valid.
};

// A FusionRule for a plan whose steps are wanted one by one.
inline std::size_t never_fuse(std::span<const Step>) {
  return 1;
}

}  // namespace cytomill::slide

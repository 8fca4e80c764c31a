#pragma once

// A whole slide's label image. Its runs are in the spool, and memory holds only which object each
// piece belongs to; a piece is an object's part within one tile. Objects count from 1 with no gaps.
// Each also has a label, which is the number that results show.

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "slide/read/region_source.h"
#include "slide/store/stores.h"

namespace cytomill::slide {

class TiledLabels final : public RegionSource {
 public:
  // The object of each piece, by tile and then by the piece's number less 1. A piece of no object
  // has 0.
  using Numbers = std::vector<std::vector<Label>>;

  // `labels` is by object less 1, and ascends. If it is empty, each object is its own label.
  TiledLabels(const Grid& grid, std::shared_ptr<const RunStore> runs, Numbers numbers, Label count,
              std::vector<Label> labels = {});
  // Makes the objects from each piece's label. The pieces that share a label are one object.
  static std::shared_ptr<TiledLabels> from_labels(const Grid& grid,
                                                  std::shared_ptr<const RunStore> runs,
                                                  Numbers labels);

  [[nodiscard]] Label count() const { return count_; }
  [[nodiscard]] Label label_of(Label object) const {
    return labels_.empty() ? object : labels_[object - 1];
  }
  // Empty unless the objects were made from labels, or have kept theirs through a filter.
  [[nodiscard]] std::span<const Label> labels() const { return labels_; }
  [[nodiscard]] std::span<const Label> pieces_in(int tile) const { return numbers_[tile]; }
  [[nodiscard]] bool has_any_in(int tile) const;
  // How many tiles an object lies in.
  [[nodiscard]] std::uint32_t tiles_of(Label object) const { return tiles_of_[object]; }

  // Returns only the objects for which `is_kept` is set. Unless they keep their labels, they are
  // numbered anew.
  [[nodiscard]] std::shared_ptr<TiledLabels> filtered(std::span<const std::uint8_t> is_kept,
                                                      bool keeps_labels) const;

  // Returns these objects, with their labels, as other pieces. Those that have none are left out.
  [[nodiscard]] std::shared_ptr<TiledLabels> reshaped(std::shared_ptr<const RunStore> runs,
                                                      Numbers numbers) const;

  // The runs in an area, labelled with their objects' numbers. They are cut at seams, and each
  // tile's are in raster order.
  [[nodiscard]] std::vector<Run> runs_in(const Rect& area) const;

  // An area's runs in its own coordinates, with labels that count from 1 for this area alone, in
  // the objects' order.
  struct LocalLabels {
    Shape shape;
    std::vector<Run> runs;
    std::vector<Label> objects{};  // The object of each local label, from label 1.

    [[nodiscard]] Image draw(std::pmr::memory_resource* memory) const;
  };
  [[nodiscard]] LocalLabels local_labels(const Rect& area) const;
  [[nodiscard]] Image read(const Rect& area, std::pmr::memory_resource* memory) const override {
    return local_labels(area).draw(memory);
  }
  [[nodiscard]] Image read_as_mask(const Rect& area, std::pmr::memory_resource* memory) const;

 private:
  const Grid& grid_;
  std::shared_ptr<const RunStore> runs_;
  Numbers numbers_;
  Label count_;
  std::vector<Label> labels_;
  std::vector<std::uint32_t> tiles_of_;
};

// Merges what each tile knows of an object. It holds only the objects that are begun and not
// complete. Thread-safe.
template <class Part>
class PartialObjectMerger {
 public:
  // Returns the whole once its last part has come. join(part, whole) adds one to another.
  template <class Join>
  std::optional<Part> add(const TiledLabels& objects, Label object, Part part, const Join& join) {
    if (objects.tiles_of(object) == 1) return part;
    const std::scoped_lock lock(mutex_);
    Open& open = open_[object];
    join(part, open.whole);
    if (++open.parts < objects.tiles_of(object)) return std::nullopt;
    return std::move(open_.extract(object).mapped().whole);
  }

 private:
  struct Open {
    Part whole{};
    std::uint32_t parts = 0;
  };

  std::mutex mutex_;
  std::unordered_map<Label, Open> open_;
};

}  // namespace cytomill::slide

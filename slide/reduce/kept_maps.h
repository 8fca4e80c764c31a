#pragma once

#include <atomic>

#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {

// Keeps a network's maps, for the tiles that there is room for: on the back end's shelf, or else in
// the spool. Where they are missing they are computed again, so they only ever save time.
class KeptMaps final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  void begin_pass(int) override {
    wanted_ = {own_part(slot_)};
    context_.graph[wanted_[0]].is_shelved = uses_shelf_;
  }
  [[nodiscard]] bool wants(int) const override { return has_room_; }
  void take(TileJob& job) override {
    if (uses_shelf_) {
      shelved_[job.tile] = std::get<ShelvedImage>(std::move(job.result(wanted_[0])));
    } else {
      const std::int64_t left = room_ -= job.image(wanted_[0]).shape().bytes();
      if (left >= 0) spooled_.put(job.tile, job.image(wanted_[0]));
    }
    if (!shelved_[job.tile].get() && !spooled_.has(job.tile)) has_room_ = false;
  }
  void end_pass(int) override { node().kept = this; }
  [[nodiscard]] const char* stage() const override { return "spool"; }

  // Whether all of an area is kept. If so, it stays readable as long as `held` lasts.
  bool hold(const Rect& area, std::vector<SharedValue>& held) const {
    bool has_all = true;
    context_.grid.for_each_in(area, [&](int tile, const Rect&) {
      if (!held.emplace_back(shelved_[tile].get()) && !spooled_.has(tile)) has_all = false;
    });
    return has_all;
  }

  [[nodiscard]] Decoded read(const Rect& area, std::pmr::memory_resource* memory) const {
    if (!uses_shelf_) return spooled_.read(area, memory);
    auto mosaic = std::make_unique<Mosaic>();
    mosaic->shape = area.shape(step().shape);
    context_.grid.for_each_in(area, [&](int tile, const Rect&) {
      if (SharedValue image = shelved_[tile].get())
        mosaic->pieces.push_back({std::move(image), context_.grid.area(tile).seen_from(area)});
    });
    return mosaic;
  }

 private:
  bool uses_shelf_ = context_.executor.backend().shelf() != nullptr;
  std::vector<ShelvedImage> shelved_ = std::vector<ShelvedImage>(context_.grid.count());
  PixelStore spooled_{context_.folder, context_.grid, step().shape};
  std::atomic<std::int64_t> room_ = context_.folder.spare_bytes();  // What is left in the spool.
  std::atomic<bool> has_room_ = true;
};

}  // namespace cytomill::slide

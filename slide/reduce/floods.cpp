// Canny's hysteresis and fill_holes. A back end settles what lies inside a tile. The pieces that
// reach its rim are set later, by whether they are connected to a seed.

#include <algorithm>
#include <mutex>

#include "pipeline/steps/edges.h"
#include "slide/reduce/seams.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {
namespace {

class Flood final : public RegionSource {
 public:
  Flood(TilingContext& context, int connectivity, bool keeps_seeded)
      : grid_(context.grid),
        keeps_seeded_(keeps_seeded),
        settled_(context.folder, grid_, {Type::kMask}),
        outer_(context.folder, grid_),
        seams_(grid_, connectivity),
        is_seeded_(grid_.count()) {}

  // `outer` has the runs of the pieces at the rim, in the tile's own coordinates, as `is_seed`
  // does.
  template <class IsSeed>
  void add(int tile, const Image& settled, std::vector<Run>& outer, const IsSeed& is_seed) {
    is_seeded_[tile].resize(highest_label(outer));
    for (Run& run : outer) {
      if (is_seed(run)) is_seeded_[tile][run.label - 1] = true;
      run = run.moved(grid_.area(tile).corner());
    }
    settled_.put(tile, settled);
    seams_.add(tile, outer, is_seeded_[tile].size());
    // A piece that has a seed of its own is settled.
    std::erase_if(outer, [&](const Run& run) { return is_seeded_[tile][run.label - 1]; });
    outer_.put(tile, outer);
  }

  void join() {
    const Seams::Components components = seams_.join();
    std::vector<bool> has_seed(components.count);
    const auto for_each_piece = [&](const auto& visit) {
      for (std::size_t tile = 0; tile < is_seeded_.size(); ++tile) {
        for (std::size_t i = 0; i < is_seeded_[tile].size(); ++i) {
          visit(is_seeded_[tile][i], has_seed[components.of_piece[tile][i]]);
        }
      }
    };
    for_each_piece([](auto piece, auto component) { component = component || piece; });
    for_each_piece([](auto piece, auto component) { piece = component; });
  }

  [[nodiscard]] Image read(const Rect& area, std::pmr::memory_resource* memory) const override {
    Image mask = settled_.read(area, memory);
    grid_.for_each_in(area, [&](int tile, const Rect& part) {
      for (const Run& run : outer_.read(tile, part)) {
        if (is_seeded_[tile][run.label - 1] == keeps_seeded_) draw(run, mask, area);
      }
    });
    return mask;
  }

 private:
  const Grid& grid_;
  bool keeps_seeded_;
  PixelStore settled_;
  RunStore outer_;
  Seams seams_;
  std::vector<std::vector<bool>> is_seeded_;  // By tile, and then by outer piece less 1.
};

// With equal thresholds, canny has no chains to follow, and so is exact in a tile. Those at the low
// one give the candidates, and those at the high one the seeds.
class Canny final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  [[nodiscard]] int passes() const override { return step().arguments.is_auto("high") ? 2 : 1; }

  void begin_pass(int pass) override {
    if (pass + 1 < passes()) {
      wanted_ = {partial("steepest_slope", {input()})};
      return;
    }
    const CannyThresholds thresholds = canny_thresholds(canny_settings(step().arguments), largest_);
    report("low", thresholds.low);
    report("high", thresholds.high);
    flood_ = std::make_shared<Flood>(context_, 8, true);
    const Slot candidates = ridges_above(thresholds.low);
    wanted_ = {partial("flood", {candidates, ridges_above(thresholds.high)}),
               partial("find_runs", {derive("label", partial("flood", {candidates}))})};
  }

  void take(TileJob& job) override {
    if (flood_) {
      const Image& edges = job.image(wanted_[0]);
      flood_->add(job.tile, edges, job.partial<std::vector<Run>>(wanted_[1]),
                  [&](const Run& run) { return edges.is_set(run.start, run.y); });
      return;
    }
    const std::scoped_lock lock(mutex_);
    largest_ = std::max(largest_, job.partial<double>(wanted_[0]));
  }

  void end_pass(int) override {
    if (!flood_) return;
    flood_->join();
    node().pixels = flood_;
  }

 private:
  Slot ridges_above(double threshold) {
    const Slot slot =
        derive(canny_settings(step().arguments).l1 ? "canny norm=l1" : "canny", input());
    for (const char* name : {"low", "high"})
      context_.graph[slot].step.arguments.set(name, threshold, true);
    return own_part(slot);
  }

  std::mutex mutex_;
  double largest_ = 0;
  std::shared_ptr<Flood> flood_;
};

// A hole is background that no seed reaches. The seeds lie at the image's border, and beside tiles
// that are skipped.
class FillHoles final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  void begin_pass(int) override {
    const Slot filled = derive("fill_holes", own_part(input()));
    wanted_ = {filled,
               partial("find_runs", {derive("label connectivity=4", derive("not", filled))})};
  }

  void take(TileJob& job) override {
    const Grid& grid = context_.grid;
    const auto is_open = [&](int side) {
      const Point step = beside({}, side);
      const int column = job.tile % grid.columns() + step.x;
      const int row = job.tile / grid.columns() + step.y;
      return column < 0 || row < 0 || column == grid.columns() || row == grid.rows() ||
             grid.is_skipped(grid.at(column, row));
    };
    const std::array open = {is_open(0), is_open(1), is_open(2), is_open(3)};
    flood_->add(job.tile, job.image(wanted_[0]), job.partial<std::vector<Run>>(wanted_[1]),
                [&](const Run& run) {
                  return (open[0] && run.y == 0) || (open[1] && run.start == 0) ||
                         (open[2] && run.end == job.area.width()) ||
                         (open[3] && run.y == job.area.height() - 1);
                });
  }

  void end_pass(int) override {
    flood_->join();
    node().pixels = flood_;
  }

 private:
  std::shared_ptr<Flood> flood_ = std::make_shared<Flood>(context_, 4, false);
};

}  // namespace

const ReducerFactory make_canny_reducer = construct<Canny>;
const ReducerFactory make_fill_holes_reducer = construct<FillHoles>;

}  // namespace cytomill::slide

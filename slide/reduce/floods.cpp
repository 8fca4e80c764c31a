// Canny's hysteresis and fill_holes. Each keeps a mask's components by whether they hold a seed.

#include <algorithm>
#include <mutex>

#include "pipeline/steps/edges.h"
#include "slide/reduce/seams.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {
namespace {

// The pieces that lie inside a tile are settled at once. Only the others wait for the seams.
class Flood final : public RegionSource {
 public:
  Flood(TilingContext& context, int connectivity, bool keeps_seeded)
      : context_(context),
        connectivity_(connectivity),
        keeps_seeded_(keeps_seeded),
        settled_(context.folder, context.grid, {Type::kMask}),
        outer_(context.folder, context.grid),
        seams_(context.grid, connectivity),
        is_seeded_(context.grid.count()) {}

  // All three are the tile's own part. What is kept is added to `result`.
  void add(int tile, const Image& mask, const Image& seeds, Image result) {
    const Rect area = context_.grid.area(tile);
    cpu::Runs runs(context_.workspace, mask);
    const Label count = runs.label_components(connectivity_);
    std::vector<std::uint8_t> has_seed(count + 1);
    for (const Run& run : runs.all())
      has_seed[run.label] |= static_cast<int>(is_any_set(seeds, run.y, run.start, run.end));
    const OuterPieces pieces(runs, count, area);
    std::vector<std::uint8_t> is_kept(count + 1);
    for (Label piece = 1; piece <= count; ++piece) {
      if (pieces.numbers[piece] != 0) {
        is_seeded_[tile].push_back(has_seed[piece] != 0);
      } else {
        is_kept[piece] = static_cast<int>((has_seed[piece] != 0) == keeps_seeded_);
      }
    }
    for (const Run& run : runs.all()) {
      if (is_kept[run.label] != 0) set_stretch(result, run.y, run.start, run.end);
    }
    settled_.put(tile, result);
    outer_.put(tile, pieces.runs);
    seams_.add(tile, pieces);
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
    context_.grid.for_each_in(area, [&](int tile, const Rect& part) {
      for (const Run& run : outer_.read(tile, part)) {
        if (is_seeded_[tile][run.label - 1] == keeps_seeded_) draw(run, mask, area);
      }
    });
    return mask;
  }

 private:
  TilingContext& context_;
  int connectivity_;
  bool keeps_seeded_;
  PixelStore settled_;
  RunStore outer_;
  Seams seams_;
  std::vector<std::vector<bool>> is_seeded_;  // By tile, and then by outer piece less 1.
};

template <class Sample, class G = Gradient<Sample>>
double largest_strength(const Image& image, const Rect& inner, bool l1) {
  const int last = image.width() - 1;
  G largest = 0;
  for (int y = inner.top; y < inner.bottom; ++y) {
    const auto* above = image.row<Sample>(replicate(y - 1, image.height()));
    const auto* level = image.row<Sample>(y);
    const auto* below = image.row<Sample>(replicate(y + 1, image.height()));
    const auto strength = [=](int left, int x, int right) {
      const auto row = [=](const Sample* samples) {
        return sobel_row<G>(samples[left], samples[x], samples[right]);
      };
      return sobel_slope(row(above), row(level), row(below), l1).strength;
    };
    for (int x = std::max(inner.left, 1); x < std::min(inner.right, last); ++x) {
      largest = std::max(largest, strength(x - 1, x, x + 1));
    }
    for (const int x : {inner.left, inner.right - 1}) {
      largest = std::max(largest, strength(std::max(x - 1, 0), x, std::min(x + 1, last)));
    }
  }
  return static_cast<double>(largest);
}

// With equal thresholds, canny has no chains to follow, and so is exact in a tile. Those at the low
// one give the candidates, and those at the high one the seeds.
class Canny final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  [[nodiscard]] int passes() const override { return step().arguments.is_auto("high") ? 2 : 1; }

  Needs begin_pass(int pass) override {
    settings_ = canny_settings(step().arguments);
    if (pass + 1 < passes()) return {{input()}, 1};
    const CannyThresholds thresholds = canny_thresholds(settings_, largest_);
    report("low", thresholds.low);
    report("high", thresholds.high);
    flood_ = std::make_shared<Flood>(context_, 8, true);
    return {{ridges_above(thresholds.low), ridges_above(thresholds.high)}};
  }

  void take(const TilePixels& pixels) override {
    if (flood_) {
      flood_->add(pixels.tile, pixels.own_part(0), pixels.own_part(1),
                  Image::zeros(pixels.area.shape({Type::kMask})));
      return;
    }
    const Image& image = *pixels.images.front();
    const double own = with_sample_type(image.type(), [&]<class Sample>(Sample) {
      return largest_strength<Sample>(image, pixels.inner(), settings_.l1);
    });
    const std::scoped_lock lock(mutex_);
    largest_ = std::max(largest_, own);
  }

  void end_pass(int) override {
    if (!flood_) return;
    flood_->join();
    node().pixels = flood_;
  }

 private:
  Slot ridges_above(double threshold) {
    const Slot slot = derive(settings_.l1 ? "canny norm=l1" : "canny");
    for (const char* name : {"low", "high"})
      context_.graph[slot].step.arguments.set(name, threshold, true);
    return slot;
  }

  CannySettings settings_;
  std::mutex mutex_;
  double largest_ = 0;
  std::shared_ptr<Flood> flood_;
};

// A hole is background that no seed on the border reaches.
class FillHoles final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  Needs begin_pass(int) override {
    flood_ = std::make_shared<Flood>(context_, 4, false);
    return {{input(), derive("not")}};
  }

  void take(const TilePixels& pixels) override {
    flood_->add(pixels.tile, pixels.own_part(1), open_sides(pixels.area), pixels.own_part(0));
  }

  void end_pass(int) override {
    flood_->join();
    node().pixels = flood_;
  }

 private:
  // The sides at the image's border, or at glass that is skipped.
  [[nodiscard]] Image open_sides(const Rect& area) const {
    Image sides = Image::zeros(area.shape({Type::kMask}));
    for (int side = 0; side < 4; ++side) {
      const Point step = beside({}, side);
      const Rect next = area.moved(step.x, step.y);
      bool is_open = next.within(context_.grid.whole()) != next;
      context_.grid.for_each_in(next.within(context_.grid.whole()), [&](int tile, const Rect&) {
        is_open = is_open || context_.grid.is_skipped(tile);
      });
      if (!is_open) continue;
      const Rect rim =
          area.within(area.moved(step.x * (area.width() - 1), step.y * (area.height() - 1)));
      for (int y = rim.top; y < rim.bottom; ++y) draw({y, rim.left, rim.right, 1}, sides, area);
    }
    return sides;
  }

  std::shared_ptr<Flood> flood_;
};

}  // namespace

TileReducerPtr make_canny_reducer(TilingContext& context, Slot slot) {
  return std::make_unique<Canny>(context, slot);
}

TileReducerPtr make_fill_holes_reducer(TilingContext& context, Slot slot) {
  return std::make_unique<FillHoles>(context, slot);
}

}  // namespace cytomill::slide

// label and watershed, whose objects are numbered by their first pixels in the whole image.

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "core/refuse.h"
#include "slide/gatherer.h"
#include "slide/seams.h"

namespace cytomill::slide {
namespace {

class Labeller : public Gatherer {
 public:
  Labeller(Context& context, Slot slot)
      : Gatherer(context, slot),
        runs_(std::make_shared<RunStore>(context.folder, context.grid)),
        first_pixels_(context.grid.count()) {}

 protected:
  void keep(int tile, const Pieces& pieces) {
    // All that numbering takes for a piece, and then a filter or two.
    constexpr std::uint64_t kPieceBytes = 48;
    if (pieces_.fetch_add(pieces.count) + pieces.count > context_.bounds.objects) {
      refuse("there are more objects than the limit of {} (--max-slide-objects)",
             context_.bounds.objects);
    }
    context_.host.reserve(kPieceBytes * pieces.count);
    std::vector<std::uint64_t>& firsts = first_pixels_[tile];
    firsts.assign(pieces.count, kNowhere);
    for (const Run& run : pieces.runs) {
      firsts[run.label - 1] =
          std::min(firsts[run.label - 1], static_cast<std::uint64_t>(run.y) << 32 | run.start);
    }
    runs_->put(tile, pieces.runs);
  }

  void number(Seams::Components components) {
    std::vector<std::uint64_t> firsts(components.count, kNowhere);
    for (std::size_t tile = 0; tile < first_pixels_.size(); ++tile) {
      const std::vector<std::uint64_t> own = std::move(first_pixels_[tile]);
      for (std::size_t i = 0; i < own.size(); ++i) {
        std::uint64_t& first = firsts[components.of_piece[tile][i]];
        first = std::min(first, own[i]);
      }
    }
    std::vector<std::pair<std::uint64_t, std::uint32_t>> order;
    for (std::uint32_t i = 0; i < components.count; ++i) {
      if (firsts[i] != kNowhere) order.emplace_back(firsts[i], i);
    }
    std::ranges::sort(order);
    std::vector<Label> numbers(components.count);
    Label count = 0;
    for (const auto& entry : order) numbers[entry.second] = ++count;
    for (std::vector<std::uint32_t>& tile : components.of_piece) {
      for (std::uint32_t& piece : tile) piece = numbers[piece];
    }
    node().plane =
        std::make_shared<Objects>(context_.grid, runs_, std::move(components.of_piece), count);
    report("count", count);
  }

 private:
  static constexpr std::uint64_t kNowhere = std::numeric_limits<std::uint64_t>::max();

  std::shared_ptr<RunStore> runs_;
  std::vector<std::vector<std::uint64_t>> first_pixels_;  // By tile, and then by piece less 1.
  std::atomic<std::size_t> pieces_ = 0;
};

class Components final : public Labeller {
 public:
  using Labeller::Labeller;

  Needs begin_pass(int) override { return {{input()}}; }

  void take(const TilePixels& pixels) override {
    const Pieces pieces =
        Pieces::of_mask(context_.workspace, pixels.own_part(0), pixels.area, connectivity_);
    keep(pixels.tile, pieces);
    seams_.add(pixels.tile, pieces);
  }

  void end_pass(int) override { number(seams_.join()); }

 private:
  int connectivity_ = std::stoi(step().arguments.word("connectivity"));
  Seams seams_{context_.grid, connectivity_};
};

// Each tile floods its own window. The pieces that come from one marker are one object.
class Basins final : public Labeller {
 public:
  using Labeller::Labeller;

  Needs begin_pass(int) override { return {{slot_}}; }

  void take(const TilePixels& pixels) override {
    const Image& basins = *pixels.images.front();
    const cpu::Runs runs(context_.workspace, basins);
    std::vector<Label> marker_of(runs.highest_label() + 1);
    for (const Run& run : markers().runs_in(pixels.window)) {
      const auto* row = basins.row<Label>(run.y - pixels.window.top);
      for (int x = run.start; x < run.end; ++x) marker_of[row[x - pixels.window.left]] = run.label;
    }
    Pieces pieces;
    std::vector<Label> piece_of(marker_of.size());
    for (const Run& whole : Pieces(runs, 0, pixels.window).runs) {
      Run run = cut_to(pixels.area, whole);
      if (run.length() == 0) continue;
      if (piece_of[run.label] == 0) {
        piece_of[run.label] = ++pieces.count;
        markers_[pixels.tile].push_back(marker_of[run.label]);
      }
      run.label = piece_of[run.label];
      pieces.runs.push_back(run);
    }
    keep(pixels.tile, pieces);
  }

  void end_pass(int) override { number({std::move(markers_), markers().count() + 1}); }

 private:
  [[nodiscard]] const Objects& markers() const {
    return context_.graph.objects(step().operands[1].slot);
  }

  Objects::Numbers markers_ = Objects::Numbers(context_.grid.count());
};

}  // namespace

GathererPtr gather_label(Context& context, Slot slot) {
  return std::make_unique<Components>(context, slot);
}

GathererPtr gather_watershed(Context& context, Slot slot) {
  return std::make_unique<Basins>(context, slot);
}

}  // namespace cytomill::slide

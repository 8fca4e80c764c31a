// What makes a slide's objects: label, the steps that keep other objects' numbers, and an input
// that is a label image.

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "core/base/refuse.h"
#include "core/image/label_numbers.h"
#include "slide/reduce/seams.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {
namespace {

// Pixels' places in the whole image, which sort in raster order.
using Places = std::vector<std::uint64_t>;
constexpr std::uint64_t kNowhere = std::numeric_limits<std::uint64_t>::max();

// The first pixel of each label, from 1, for runs of an image whose top left lies at `corner`.
Places first_pixels_of(std::span<const Run> runs, Point corner) {
  Places firsts(highest_label(runs), kNowhere);
  for (const Run& run : runs) {
    const std::uint64_t place =
        static_cast<std::uint64_t>(run.y + corner.y) << 32 | (run.start + corner.x);
    firsts[run.label - 1] = std::min(firsts[run.label - 1], place);
  }
  return firsts;
}

class Labeller : public TileReducer {
 public:
  using TileReducer::TileReducer;

 protected:
  // Stores the tile's part of the runs of an image of `covered`. Its pieces are numbered in the
  // order of their labels, which are returned.
  std::vector<Label> keep(const TileJob& job, std::vector<Run>& runs, const Rect& covered) {
    // All that numbering takes for a piece, and then a filter or two.
    constexpr std::uint64_t kPieceBytes = 48;
    for (Run& run : runs) run = run.moved(covered.corner()).cut_to(job.area);
    std::erase_if(runs, [](const Run& run) { return run.length() == 0; });
    std::vector<Label> labels = replace_with_ranks(runs);
    const std::int64_t more = std::ssize(labels) - std::ssize(numbers_[job.tile]);
    const std::int64_t pieces = pieces_ += more;
    if (std::cmp_greater(pieces, context_.slide_limits.objects)) {
      refuse(Limit::kSlideObjects,
             "there are more objects than the limit of {} (--max-slide-objects)",
             context_.slide_limits.objects);
    }
    context_.executor.reserve(kPieceBytes * std::max<std::int64_t>(more, 0));
    runs_->put(job.tile, runs);
    numbers_[job.tile].resize(labels.size());
    return labels;
  }

  void finish(const std::shared_ptr<TiledLabels>& objects) {
    node().pixels = objects;
    report("count", objects->count());
  }

  std::shared_ptr<RunStore> runs_ = std::make_shared<RunStore>(context_.folder, context_.grid);
  TiledLabels::Numbers numbers_ = TiledLabels::Numbers(context_.grid.count());
  // By tile, and then by piece less 1, where a piece is known by a first pixel.
  std::vector<Places> first_pixels_ = std::vector<Places>(context_.grid.count());

 private:
  std::atomic<std::int64_t> pieces_ = 0;
};

// label, whose objects are numbered by their first pixels in the whole image.
class Components final : public Labeller {
 public:
  using Labeller::Labeller;

  void begin_pass(int) override {
    const std::string text = "label connectivity=" + step().arguments.word("connectivity");
    wanted_ = {partial("find_runs", {derive(text, own_part(input()))})};
  }

  void take(TileJob& job) override {
    auto& runs = job.partial<std::vector<Run>>(wanted_[0]);
    const std::size_t count = keep(job, runs, job.area).size();
    seams_.add(job.tile, runs, count);
    first_pixels_[job.tile] = first_pixels_of(runs, {});
  }

  void end_pass(int) override {
    Seams::Components components = seams_.join();
    Places firsts(components.count, kNowhere);
    for (std::size_t tile = 0; tile < first_pixels_.size(); ++tile) {
      const Places own = std::move(first_pixels_[tile]);
      for (std::size_t i = 0; i < own.size(); ++i) {
        std::uint64_t& first = firsts[components.of_piece[tile][i]];
        first = std::min(first, own[i]);
      }
    }
    Places& in_order = node().first_pixels = firsts;
    std::erase(in_order, kNowhere);
    std::ranges::sort(in_order);
    context_.workers.for_each(context_.grid.count(), [&](int tile) {
      for (std::size_t i = 0; i < numbers_[tile].size(); ++i)
        numbers_[tile][i] = node().object_starting_at(firsts[components.of_piece[tile][i]]);
    });
    finish(
        std::make_shared<TiledLabels>(context_.grid, runs_, std::move(numbers_), in_order.size()));
  }

 private:
  Seams seams_{context_.grid, std::stoi(step().arguments.word("connectivity"))};
};

// watershed, grow and subtract_labels. Each tile runs the step on its own window, and each object
// takes the label of the one that it came from. Markers that are found in the same pass have no
// labels yet, and are known by their first pixels.
class KeptNumbers final : public Labeller {
 public:
  using Labeller::Labeller;

  void begin_pass(int) override {
    wanted_ = {partial("find_runs", {slot_}), partial("find_runs", {source()})};
  }

  [[nodiscard]] Needs needs() const override {
    return {{wanted_.begin(), wanted_.end() - (context_.graph[source()].pixels ? 1 : 0)}};
  }

  void take(TileJob& job) override {
    const std::vector<Label> labels =
        keep(job, job.partial<std::vector<Run>>(wanted_[0]), job.window);
    first_pixels_[job.tile].clear();
    if (context_.graph[source()].pixels) {
      for (std::size_t i = 0; i < labels.size(); ++i)
        numbers_[job.tile][i] = job.objects_in(source())[labels[i] - 1];
      return;
    }
    const Places markers =
        first_pixels_of(job.partial<std::vector<Run>>(wanted_[1]), job.window.corner());
    for (const Label label : labels) first_pixels_[job.tile].push_back(markers[label - 1]);
  }

  void end_pass(int) override {
    context_.workers.for_each(context_.grid.count(), [&](int tile) {
      const Places own = std::move(first_pixels_[tile]);
      for (std::size_t i = 0; i < own.size(); ++i)
        numbers_[tile][i] = context_.graph[source()].object_starting_at(own[i]);
    });
    finish(context_.graph.objects(source()).reshaped(runs_, std::move(numbers_)));
  }

 private:
  [[nodiscard]] Slot source() const {
    return step().operands[step().keeps_numbers_of().value_or(0)].slot;
  }
};

// All pieces with one label are one object.
class GivenLabels final : public Labeller {
 public:
  using Labeller::Labeller;

  void begin_pass(int) override { wanted_ = {partial("find_runs", {input()})}; }

  void take(TileJob& job) override {
    auto& runs = job.partial<std::vector<Run>>(wanted_[0]);
    numbers_[job.tile] = keep(job, runs, job.window);
    run_count_ += std::ssize(runs);
  }

  void end_pass(int) override {
    finish(TiledLabels::from_labels(context_.grid, runs_, std::move(numbers_)));
    const std::string warning = label_input_warning(context_.graph.objects(slot_).labels(),
                                                    run_count_, step().shape.pixels());
    if (!warning.empty()) context_.warnings.push_back(step().label + ": " + warning);
  }

 private:
  std::atomic<std::int64_t> run_count_ = 0;
};

}  // namespace

const ReducerFactory make_label_reducer = construct<Components>;
const ReducerFactory make_kept_numbers_reducer = construct<KeptNumbers>;
const ReducerFactory make_input_labels_reducer = construct<GivenLabels>;

}  // namespace cytomill::slide

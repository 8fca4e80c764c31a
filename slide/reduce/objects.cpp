// measure, filter and paint. A back end finishes the objects that lie inside a tile. The others'
// sums are exact, so their parts can be added in any order.

#include "pipeline/steps/objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/base/refuse.h"
#include "slide/reduce/tile_reducer.h"
#include "slide/store/painting.h"

namespace cytomill::slide {
namespace {

std::int64_t samples_in(const CutObject& object) {
  return std::ssize(object.parents) +
         (object.samples.empty() ? 0 : std::ssize(object.samples) * std::ssize(object.samples[0]));
}

bool is_deeper(const CutObject& object, std::uint64_t pixels) {
  return object.shape.extremes[ShapeSums::kDepth] > pixels * pixels;
}

class Measuring : public TileReducer {
 public:
  using TileReducer::TileReducer;

  void begin_pass(int) final {
    request_.columns = measurements(step());
    complete_request();
    Step like = step();
    of_objects_ = context_.graph.partial("measure_tile", like, request_);
    if (has_objects()) {
      prepare();
      return;
    }
    // Dropping an object's neighbours changes none of its sums, so the filters can come afterwards.
    Slot& basins = like.operands.front().slot;
    while (context_.graph[basins].step.tiling().reduction == Reduction::kSelection)
      basins = context_.graph[basins].step.operands.front().slot;
    of_basins_ = context_.graph.partial("measure_tile", like, request_);
    waiting_.resize(context_.grid.count());
  }

  [[nodiscard]] bool wants(int tile) const final {
    return !waiting_.empty() || objects().has_any_in(tile);
  }

  [[nodiscard]] Needs needs() const final {
    if (!has_objects()) return {{of_basins_}};
    // Whether a pixel's neighbour is on the rim depends on that one's neighbours.
    constexpr int kOutlineHalo = 2;
    // Most objects are thin, so a narrow halo is tried first.
    constexpr int kFirstDepthHalo = 32;
    if (!request_.needs_thickness)
      return {{of_objects_}, request_.needs_perimeter ? kOutlineHalo : 0};
    return {{of_objects_}, std::clamp(context_.overlap.most, kOutlineHalo, kFirstDepthHalo)};
  }

  void take(TileJob& job) final {
    Part part = has_objects() ? with_exact_depths(job, needs().halo)
                              : Part{std::move(job.partial<TileObjects>(of_basins_))};
    if (waiting_.empty()) {
      add(part);
      return;
    }
    context_.executor.reserve(
        sizeof(double) * part.found.cells.size() +
        (sizeof(CutObject) + sizeof(Moments) * request_.columns.summed_channels()) *
            part.found.cut.size());
    waiting_[job.tile] = std::move(part);
  }

  void end_pass(int) final {
    if (!waiting_.empty()) prepare();
    context_.workers.for_each(std::ssize(waiting_), [&](int tile) {
      Part part = std::move(waiting_[tile]);
      // The basins that have a pixel in the tile are its pieces, in the same order.
      auto piece = objects().pieces_in(tile).begin();
      for (std::size_t row = 0; part.is_of_basins && row < rows_in(part); ++row)
        part.objects.push_back(part.found.cells[row] != 0 ? *piece++ : 0);
      add(part);
    });
    if (too_thick_ > 0) {
      context_.warnings.push_back(fmt::format(
          "{}: {} more than twice as thick as the overlap of {} pixels, so thickness may be too "
          "high there; raise --overlap",
          step().label,
          too_thick_ == 1 ? "1 clump is" : fmt::format("{} clumps are", too_thick_.load()),
          context_.overlap.most));
    }
    finish();
  }

 protected:
  virtual void complete_request() {}
  // It is called once the objects are complete, before any is recorded.
  virtual void prepare() = 0;
  // Takes whole columns of cells, with a row for each of `rows`. Those that are 0 are left out.
  // Each object comes once, on any thread.
  virtual void record(std::span<const Label> rows, std::span<const double> cells) = 0;
  virtual void finish() = 0;

  [[nodiscard]] const TiledLabels& objects() const { return context_.graph.objects(input()); }

  PartialRequest request_;

 private:
  struct Part {
    TileObjects found;
    bool is_of_basins = true;
    std::vector<Label> objects{};  // By the window's label less 1.
  };

  // False while the objects are still being found, in this same pass.
  [[nodiscard]] bool has_objects() const { return context_.graph[input()].pixels != nullptr; }
  [[nodiscard]] std::size_t rows_in(const Part& part) const {
    return part.found.cells.size() / request_.column_count();
  }

  // A depth is exact if it is no greater than the halo.
  Part with_exact_depths(TileJob& job, int halo) const {
    Part part{std::move(job.partial<TileObjects>(of_objects_)), false, job.objects_in(input())};
    const auto is_inexact = [&](const CutObject& object) { return is_deeper(object, halo); };
    if (halo < context_.overlap.most && std::ranges::any_of(part.found.cut, is_inexact)) {
      const Needs wider{{of_objects_}, std::min(4 * halo, context_.overlap.most)};
      TileJob again(context_, job.tile, {&wider, 1}, job.place);
      return with_exact_depths(again, wider.halo);
    }
    if (!request_.columns.has_parent) return part;
    const Slot parents = step().operands.back().slot;
    const auto restore = [&](auto& label) {
      if (label != 0)
        label = context_.graph.objects(parents).label_of(
            job.objects_in(parents)[static_cast<Label>(label) - 1]);
    };
    std::ranges::for_each(std::span(part.found.cells).last(rows_in(part)), restore);
    for (CutObject& object : part.found.cut) std::ranges::for_each(object.parents, restore);
    return part;
  }

  void add(Part& part) {
    part.objects.resize(rows_in(part));
    for (std::size_t row = 0; row < part.objects.size(); ++row) {
      if (part.found.cells[row] == 0) part.objects[row] = 0;
    }
    for (CutObject& cut : part.found.cut) {
      const Label object = std::exchange(part.objects[cut.label - 1], 0);
      if (object == 0) continue;
      hold_samples(samples_in(cut));
      std::optional<CutObject> whole = merger_.add(
          objects(), object, std::move(cut), [](const auto& more, auto& all) { join(more, all); });
      if (!whole) continue;
      held_samples_ -= samples_in(*whole);
      if (context_.has_seams_beyond_overlap() && is_deeper(*whole, context_.overlap.most))
        ++too_thick_;
      record({&object, 1}, request_.row_of(*whole));
    }
    record(part.objects, part.found.cells);
  }

  // Objects that cross seams hold their samples until their last tile has come.
  void hold_samples(std::int64_t count) {
    const std::int64_t held = held_samples_ += count;
    if (held > context_.slide_limits.piece_pixels) {
      refuse(Limit::kPixels,
             "median and parent hold every sample of the objects that cross seams, and those are "
             "more than the limit of {} (--max-pixels); measure such large objects at a coarser "
             "--level",
             context_.slide_limits.piece_pixels);
    }
    // Growing arrays have room to spare.
    const std::int64_t more = held - most_held_samples_;
    if (more <= 0) return;
    most_held_samples_ += more;
    context_.executor.reserve(3 * sizeof(float) * more);
  }

  Slot of_objects_ = 0;
  Slot of_basins_ = 0;
  std::vector<Part> waiting_;  // By tile, if the pass began before the objects were complete.
  PartialObjectMerger<CutObject> merger_;
  std::atomic<std::int64_t> too_thick_ = 0;
  std::atomic<std::int64_t> held_samples_ = 0;
  std::atomic<std::int64_t> most_held_samples_ = 0;
};

class Measure final : public Measuring {
 public:
  using Measuring::Measuring;

 private:
  void complete_request() override { request_.needs_perimeter = request_.needs_thickness = true; }

  void prepare() override {
    table_ = step().spec->table(step()).empty_table();
    context_.executor.reserve(table_.columns.size() * sizeof(double) * objects().count());
    context_.workers.for_each(std::ssize(table_.columns), [&](int column) {
      std::visit([&](auto& cells) { cells.resize(objects().count()); },
                 table_.columns[column].cells);
    });
  }

  void record(std::span<const Label> rows, std::span<const double> cells) override {
    for (std::size_t column = 0; column < table_.columns.size(); ++column) {
      const auto fill = [&]<class Cell>(std::vector<Cell>& all) {
        for (std::size_t row = 0; row < rows.size(); ++row) {
          if (rows[row] == 0) continue;
          all[rows[row] - 1] = static_cast<Cell>(column == 0 ? objects().label_of(rows[row])
                                                             : cells[column * rows.size() + row]);
        }
      };
      std::visit(fill, table_.columns[column].cells);
    }
  }

  void finish() override {
    node().table = std::move(table_);
    report("count", objects().count());
  }

  Table table_;
};

class Filter final : public Measuring {
 public:
  using Measuring::Measuring;

 private:
  // A back end does not know the objects' labels, so their range is tested here.
  void complete_request() override {
    Criteria& wanted = request_.criteria.emplace(criteria(step()));
    labels_ = {std::exchange(wanted.low[0], -kUnbounded),
               std::exchange(wanted.high[0], kUnbounded)};
    request_.needs_perimeter = limits_perimeter(step());
    request_.needs_thickness = wanted.needs_thickness;
  }

  void prepare() override { is_kept_.resize(objects().count() + 1); }

  void record(std::span<const Label> rows, std::span<const double> cells) override {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (rows[row] == 0 || cells[row] != kObjectIsKept) continue;
      const Label label = objects().label_of(rows[row]);
      is_kept_[rows[row]] = label >= labels_.low && label <= labels_.high ? 1 : 0;
    }
  }

  void finish() override {
    const auto kept =
        objects().filtered(std::exchange(is_kept_, {}), step().keeps_numbers_of().has_value());
    node().pixels = kept;
    report("count", kept->count());
  }

  Range labels_;
  std::vector<std::uint8_t> is_kept_;
};

class Paint final : public Measuring {
 public:
  using Measuring::Measuring;

 private:
  void prepare() override { painting_ = std::make_shared<Painting>(objects(), step().shape); }

  void record(std::span<const Label> rows, std::span<const double> cells) override {
    with_sample_type(step().shape.type, [&]<class Sample>(Sample) {
      for (int i = 0; i < step().shape.channels; ++i) {
        const double* means =
            cells.data() + (Measurements::kOfShape + i * Measurements::kOfIntensity) * rows.size();
        for (std::size_t row = 0; row < rows.size(); ++row) {
          if (rows[row] == 0) continue;
          const auto mean = to_sample<Sample>(means[row]);
          std::memcpy(&painting_->palette[rows[row] * painting_->pixel_bytes + i * sizeof(mean)],
                      &mean, sizeof(mean));
        }
      }
    });
  }

  void finish() override { node().pixels = painting_; }

  std::shared_ptr<Painting> painting_;
};

}  // namespace

const ReducerFactory make_measure_reducer = construct<Measure>;
const ReducerFactory make_filter_reducer = construct<Filter>;
const ReducerFactory make_paint_reducer = construct<Paint>;

}  // namespace cytomill::slide

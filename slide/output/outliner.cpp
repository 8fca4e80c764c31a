#include "slide/output/outliner.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "codec/geojson.h"
#include "core/base/refuse.h"
#include "cpu/runs/runs.h"
#include "cpu_reference/kernels/disjoint_sets.h"

namespace cytomill::slide {
namespace {

std::pair<int, int> start_of(const Run& run) {
  return {run.y, run.start};
}

// As trace_outlines, for one object, whose box may be far too large to draw.
class RunTracer {
 public:
  explicit RunTracer(std::vector<Run> runs) {
    std::ranges::sort(runs, {}, start_of);
    for (const Run& run : runs) {
      if (!runs_.empty() && runs_.back().y == run.y && runs_.back().end == run.start) {
        runs_.back().end = run.end;
      } else {
        runs_.push_back(run);
      }
    }
    number_pieces();
  }

  Outline trace() && {
    for_each_row([&](std::span<const Run> above, std::span<const Run> row) {
      auto cover = above.begin();
      for (const Run& run : row) {
        // A ring passes each stretch of the run that has nothing above it.
        for (int x = run.start; x < run.end;) {
          while (cover != above.end() && cover->end <= x) ++cover;
          if (cover == above.end() || cover->start > x) follow({x, run.y}, run.label);
          x = cover == above.end() ? run.end : cover->end;
        }
      }
    });
    return std::move(outline_);
  }

 private:
  // `above` is empty where the object skips a row.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    std::span<const Run> above;
    for (auto first = runs_.begin(); first != runs_.end();) {
      const auto end =
          std::find_if(first, runs_.end(), [&](const Run& run) { return run.y != first->y; });
      if (!above.empty() && above.front().y != first->y - 1) above = {};
      visit(above, std::span(first, end));
      above = {first, end};
      first = end;
    }
  }

  // Each run's label becomes that of its 4-connected piece, in raster order from 0.
  void number_pieces() {
    reference::DisjointSets sets(runs_.size());
    const auto root_of = [&](const Run& run) { return sets.root(&run - runs_.data()); };
    for_each_row([&](std::span<const Run> above, std::span<const Run> row) {
      cpu::for_each_touching(above, row, 0, [&](const Run& a, const Run& b) {
        sets.join(std::min(root_of(a), root_of(b)), std::max(root_of(a), root_of(b)));
      });
    });
    Label count = 0;
    for (Run& run : runs_)
      run.label = &runs_[root_of(run)] == &run ? count++ : runs_[root_of(run)].label;
    outline_.resize(count);
  }

  void follow(Point start, Label piece) {
    if (traced_.contains({start.y, start.x})) return;
    const auto is_in_piece = [&](Point p) {
      const auto after = std::ranges::upper_bound(runs_, std::pair(p.y, p.x), {}, start_of);
      return after != runs_.begin() && after[-1].y == p.y && after[-1].end > p.x &&
             after[-1].label == piece;
    };
    Point last{-1, -1};
    outline_[piece].push_back(follow_ring(start, corners_, is_in_piece, [&](Point top) {
      if (top.y != last.y || top.x != last.x + 1) traced_.emplace(top.y, top.x);
      last = top;
    }));
  }

  std::vector<Run> runs_;
  std::set<std::pair<int, int>> traced_;  // Where stretches start.
  CornerCount corners_{kMaxGeoJsonCorners};
  Outline outline_;
};

void join(const std::vector<Run>& part, std::vector<Run>& whole) {
  if (whole.size() + part.size() > kMaxGeoJsonCorners) {
    refuse("an object has over {} runs of pixels; try a coarser --level", kMaxGeoJsonCorners);
  }
  whole.insert(whole.end(), part.begin(), part.end());
}

}  // namespace

TileReducer::Needs Outliner::begin_pass(int) {
  const Label count = context_.graph.objects(slot_).count();
  context_.executor.reserve(count * sizeof(Place));
  places_.resize(count);
  return {};
}

std::optional<Outline> Outliner::add_part(Label object, std::vector<Run> runs) {
  try {
    std::optional<std::vector<Run>> whole =
        merger_.add(context_.graph.objects(slot_), object, std::move(runs), join);
    if (whole) return RunTracer(std::move(*whole)).trace();
  } catch (const Error& refusal) {
    if (!is_past_limit_.exchange(true)) warning_ = geojson_left_out(refusal);
  }
  return std::nullopt;
}

void Outliner::end_pass(int) {
  if (is_past_limit_) context_.warnings.push_back(warning_);
}

void Outliner::take(const TilePixels& pixels) {
  if (is_past_limit_) return;
  const TiledLabels& objects = context_.graph.objects(slot_);
  std::map<Label, std::vector<Run>> parts;
  for (const Run& run : objects.runs_in(pixels.area)) parts[run.label].push_back(run);
  std::string text;
  std::vector<Place*> written;
  for (auto& [object, runs] : parts) {
    std::optional<Outline> outline = add_part(object, std::move(runs));
    if (!outline) continue;
    transform_.apply(*outline);
    const std::string geometry = geojson_geometry(std::move(*outline), frame_);
    *written.emplace_back(&places_[object - 1]) = {text.size(), geometry.size()};
    text += geometry;
  }
  const std::uint64_t start = file_.append(std::as_bytes(std::span(text)));
  for (Place* place : written) place->offset += start;
}

Feature Outliner::feature(std::size_t row) const {
  std::string text(places_[row].size, '\0');
  file_.read(places_[row].offset, std::as_writable_bytes(std::span(text)));
  return {context_.graph.objects(slot_).label_of(row + 1), std::move(text)};
}

}  // namespace cytomill::slide

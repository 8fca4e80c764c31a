#include "core/image/run_outline.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/disjoint_sets.h"

namespace cytomill {
namespace {

std::pair<int, int> start_of(const Run& run) {
  return {run.y, run.start};
}

class RunTracer {
 public:
  RunTracer(std::vector<Run> runs, std::size_t max_corners) : corners_{max_corners} {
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
    DisjointSets sets(runs_.size());
    const auto root_of = [&](const Run& run) { return sets.root(&run - runs_.data()); };
    for_each_row([&](std::span<const Run> above, std::span<const Run> row) {
      for_each_touching(above, row, 0, [&](const Run& a, const Run& b) {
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
  CornerCount corners_;
  Outline outline_;
};

}  // namespace

Outline trace_outline(std::vector<Run> runs, std::size_t max_corners) {
  return RunTracer(std::move(runs), max_corners).trace();
}

}  // namespace cytomill

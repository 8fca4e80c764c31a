// No flood leaves its part of the mask, so the parts are flooded apart, on several threads.

#include <algorithm>
#include <array>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "core/base/cancellation.h"
#include "cpu/kernels/padded_heights.h"
#include "cpu/runtime/step_table.h"

namespace cytomill::cpu {
namespace {

using Cell = PaddedHeights::Cell;

// Gives cells in order of arrival. Those that the flood reaches over its present level arrive in
// order already, so they go in a plain queue and not in the heap.
class Frontier {
 public:
  struct Visit {
    Arrival when;
    Cell cell;
  };

  [[nodiscard]] bool empty() const { return level_.empty() && higher_.empty(); }
  void add_on_level(Visit visit) { level_.push(visit); }
  void add_higher(Visit visit) { higher_.push(visit); }

  Visit take() {
    const bool is_on_level =
        higher_.empty() || (!level_.empty() && level_.front().when <= higher_.top().when);
    const Visit visit = is_on_level ? level_.front() : higher_.top();
    is_on_level ? level_.pop() : higher_.pop();
    return visit;
  }

 private:
  struct IsLater {
    bool operator()(const Visit& a, const Visit& b) const { return a.when > b.when; }
  };

  std::queue<Visit> level_;
  std::priority_queue<Visit, std::vector<Visit>, IsLater> higher_;
};

class Flood {
 public:
  explicit Flood(const StepContext& context)
      : land_(context, context.step.arguments.flag("invert")),
        markers_(context.operand("markers")->rows<Label>()),
        arrivals_(context.workspace(), land_.cells()),
        labels_(context.workspace(), land_.cells()),
        steps_{land_.step(0), land_.step(1), land_.step(2), land_.step(3)} {}

  void fill(const Rows<Label>& result) const {
    land_.parts().for_each([&](Label part) {
      Label lowest = ~Label{0};
      Label highest = 0;
      land_.for_each_cell(part, [&](Cell, Point p) {
        // Less 1, so that 0 wraps around and does not count.
        lowest = std::min(lowest, markers_[p] - 1);
        highest = std::max(highest, markers_[p]);
      });
      if (highest == 0) return;
      if (lowest + 1 == highest) {
        land_.for_each_cell(part, [&](Cell, Point p) { result[p] = highest; });
        return;
      }
      flood(part);
      land_.for_each_cell(part, [&](Cell cell, Point p) { result[p] = labels_[cell]; });
    });
  }

 private:
  void flood(Label part) const {
    Frontier frontier;
    land_.for_each_cell(part, [&](Cell cell, Point p) {
      labels_[cell] = markers_[p];
      arrivals_[cell] = markers_[p] != 0 ? arrival(land_.height(cell), 0) : kNever;
      if (markers_[p] != 0) frontier.add_higher({arrivals_[cell], cell});
    });
    while (!frontier.empty()) {
      cancellation_point();
      const auto [when, cell] = frontier.take();
      if (labels_[cell] == 0) labels_[cell] = labels_[earliest_neighbor_of(cell)];
      for (const Cell step : steps_) {
        const Cell next = cell + step;
        if (land_.height(next) == 0 || arrivals_[next] != kNever) continue;
        const Arrival on_climbing = arrival(land_.height(next), 1);
        arrivals_[next] = std::max(when + 1, on_climbing);
        if (on_climbing > when + 1) {
          frontier.add_higher({on_climbing, next});
        } else {
          frontier.add_on_level({when + 1, next});
        }
      }
    }
  }

  [[nodiscard]] Cell earliest_neighbor_of(Cell cell) const {
    const auto at = [&](Point offset) { return cell + land_.cell_of(offset) - land_.cell_of({}); };
    return at(earliest_neighbor({}, [&](Point offset) {
      return land_.height(at(offset)) != 0 ? arrivals_[at(offset)] : kNever;
    }));
  }

  PaddedHeights land_;
  Rows<const Label> markers_;
  // Defined only in the parts that are being flooded.
  Buffer<Arrival> arrivals_;
  Buffer<Label> labels_;
  std::array<Cell, 4> steps_;
};

Outcome watershed(const StepContext& context) {
  Image labels = context.workspace().zeros(context.step.shape);
  Flood(context).fill(labels.rows<Label>());
  const Label count = Runs(context.workspace(), labels).count_objects();
  return {std::move(labels), {{"count", count}}};
}

// Each pixel has a height, an arrival and a label, and all may wait in the queue at once. Where the
// mask has many runs, fewer pixels wait.
BandScratch watershed_scratch(const Step& step) {
  return {(4 + 8 + 4 + 3 * 16) * framed_pixels_of(step)};
}

}  // namespace

std::vector<StepEntry> steps_in_watershed() {
  return {{"watershed", watershed, Reads::kWholeImage, watershed_scratch}};
}

}  // namespace cytomill::cpu

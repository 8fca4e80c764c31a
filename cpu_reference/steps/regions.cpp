#include "pipeline/steps/regions.h"
#include "pipeline/plan/step_cost.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/cancellation.h"
#include "core/base/disjoint_sets.h"
#include "cpu_reference/step_table.h"
#include "pipeline/steps/color.h"

namespace cytomill::reference {
namespace {

class ColorImage {
 public:
  ColorImage(const Image& image, const Arguments& arguments) : shape_(image.shape()) {
    const double gain = rgb_gain(shape_, arguments);
    colors_.reserve(shape_.pixels());
    with_sample_type(shape_.type, [&]<class Sample>(Sample) {
      for_each_point(shape_, [&](Point p) {
        colors_.push_back(
            FixedColor::of(image.row<Sample>(p.y) + p.x * shape_.channels, shape_.channels, gain));
      });
    });
  }

  [[nodiscard]] Colors rows() const {
    return {colors_.data(), static_cast<std::size_t>(shape_.width), shape_.width, shape_.height};
  }

 private:
  Shape shape_;
  std::vector<FixedColor> colors_;
};

// By label.
std::vector<ColorSums> sums_of(const Colors& colors, const Image& labels) {
  std::vector<ColorSums> sums(highest_label(labels) + 1);
  for_each_point(labels.shape(),
                 [&](Point p) { sums[labels.row<Label>(p.y)[p.x]].add(colors[p]); });
  return sums;
}

Image similarities(const Colors& colors) {
  Image result({Type::kF32, colors.width, colors.height});
  const Rows<float> rows = result.rows<float>();
  float roughest = 0;
  for_each_point(result.shape(), [&](Point p) {
    rows[p] = roughness(colors, p);
    roughest = std::max(roughest, rows[p]);
  });
  for_each_point(result.shape(), [&](Point p) { rows[p] = similarity(rows[p], roughest); });
  return result;
}

void grow(const Colors& colors, Image& regions) {
  const Rows<Label> labels = regions.rows<Label>();
  std::vector<ColorSums> sums = sums_of(colors, regions);
  std::vector<Point> joining;
  const auto invite_neighbors = [&](Point p) {
    for (int side = 0; side < 4; ++side) {
      const Point q = beside(p, side);
      if (!labels.contains(q) || labels[q] != 0) continue;
      labels[q] = kJoining;
      joining.push_back(q);
    }
  };
  for_each_point(regions.shape(), [&](Point p) {
    if (labels[p] != 0 && labels[p] != kJoining) invite_neighbors(p);
  });
  std::vector<std::pair<Point, Label>> choices;
  while (!joining.empty()) {
    choices.clear();
    for (const Point p : joining) {
      cancellation_point();
      choices.emplace_back(p, nearest_region(colors, labels, sums.data(), p));
    }
    joining.clear();
    for (const auto& [p, label] : choices) {
      cancellation_point();
      labels[p] = label;
      sums[label].add(colors[p]);
      invite_neighbors(p);
    }
  }
}

Borders borders_of(const Image& labels) {
  const LabelView regions = labels.labels();
  Borders borders;
  for_each_point(labels.shape(), [&](Point p) {
    for (const int side : {0, 1}) {
      const std::pair border = {regions[p], regions[beside(p, side)]};
      if (border.first != 0 && border.second != 0 && border.first != border.second) {
        borders.push_back(border);
      }
    }
  });
  return borders;
}

// A group of regions goes by its lowest label.
class Merger {
 public:
  Merger(std::vector<ColorSums> sums, Borders borders, const MergeRule& rule)
      : rule_(rule), sums_(std::move(sums)), groups_(sums_.size()), borders_(std::move(borders)) {}

  // False if no region joined another.
  bool run_round(bool by_size) {
    std::vector<Offer> best(sums_.size(), kNoOffer);
    for (const auto& [a, b] : borders_) {
      cancellation_point();
      best[a] = std::min(best[a], rule_.offer(sums_.data(), a, b, by_size));
      best[b] = std::min(best[b], rule_.offer(sums_.data(), b, a, by_size));
    }
    for (Label own = 1; own < best.size(); ++own) {
      cancellation_point();
      if (best[own] != kNoOffer) join(group_of(own), group_of(static_cast<Label>(best[own])));
    }
    for (auto& [a, b] : borders_) {
      cancellation_point();
      std::tie(a, b) = std::pair{group_of(a), group_of(b)};
    }
    return std::erase_if(borders_, [](auto border) { return border.first == border.second; }) > 0;
  }

  Label group_of(Label label) { return groups_.root(label); }

 private:
  void join(Label a, Label b) {
    if (a == b) return;
    if (b < a) std::swap(a, b);
    groups_.join(a, b);
    sums_[a].area += sums_[b].area;
    for (int i = 0; i < 3; ++i) sums_[a].parts[i] += sums_[b].parts[i];
  }

  MergeRule rule_;
  std::vector<ColorSums> sums_;
  DisjointSets groups_;
  Borders borders_;
};

Outcome regions(const StepContext& context) {
  const Arguments& arguments = context.step.arguments;
  const ColorImage picture(context.input(), arguments);
  const Colors colors = picture.rows();
  const Image alike = similarities(colors);
  // The level to exceed, and the one to report.
  const Triple level =
      arguments.given("similarity")
          ? Triple{arguments.number("similarity"), arguments.number("similarity"), 0}
          : choose_threshold(alike, {ThresholdSettings::Method::kOtsu});
  const double distance = arguments.number("distance");
  const Image seeds = mask_where(alike.shape(), [&](Point p) {
    return alike.row<float>(p.y)[p.x] > level.a && is_like_its_neighbors(colors, p, distance);
  });
  Labelling found = find_components(seeds.labels(), 4);
  if (found.count == 0) {
    found = find_components(LabelView::everywhere(colors.width, colors.height), 4);
  }
  grow(colors, found.labels);
  Outcome outcome = renumbered(std::move(found.labels));
  outcome.values["similarity"] = level.b;
  return outcome;
}

Outcome merge_regions(const StepContext& context) {
  announce_objects(context.step, highest_label(context.input()));
  const ColorImage picture(*context.operand("image"), context.step.arguments);
  const std::vector<Label> groups =
      merged_groups(sums_of(picture.rows(), context.input()), borders_of(context.input()),
                    merge_rule(context.step.arguments));
  Image result = context.input().clone();
  const Rows<Label> labels = result.rows<Label>();
  for_each_point(result.shape(), [&](Point p) { labels[p] = groups[labels[p]]; });
  return context.step.keeps_numbers_of() ? counted(std::move(result))
                                         : renumbered(std::move(result));
}

// Each pixel has a colour and a similarity. Then there are the seeds' sums, and the pixels that
// join in one round.
Scratch regions_scratch(const Step& step) {
  return {(16 + 48) * pixels_of(step)};
}

// Each pixel has a colour, and up to two borders.
Scratch merge_regions_scratch(const Step& step) {
  return {(12 + 3 * 16) * pixels_of(step), kMergingBytes};
}

}  // namespace

std::vector<Label> merged_groups(std::vector<ColorSums> sums, Borders borders,
                                 const MergeRule& rule) {
  std::vector<Label> groups(sums.size());
  Merger merger(std::move(sums), std::move(borders), rule);
  for (int round = 0; round < MergeRule::kMostRoundsByColor; ++round) {
    if (!merger.run_round(false)) break;
  }
  while (merger.run_round(true)) {
  }
  for (Label label = 0; label < groups.size(); ++label) groups[label] = merger.group_of(label);
  return groups;
}

std::vector<StepEntry> steps_in_regions() {
  return {{"regions", regions, regions_scratch},
          {"merge_regions", merge_regions, merge_regions_scratch}};
}

}  // namespace cytomill::reference

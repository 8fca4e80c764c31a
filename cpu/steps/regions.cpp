#include "pipeline/steps/regions.h"
#include "pipeline/plan/step_cost.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/cancellation.h"
#include "cpu/runs/runs.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/points.h"
#include "cpu/simd/regions.h"
#include "pipeline/steps/color.h"

namespace cytomill::cpu {
namespace {

class ColorImage {
 public:
  ColorImage(Workspace& workspace, const Image& image, const Arguments& arguments)
      : shape_(image.shape()), colors_(workspace, shape_.pixels()) {
    const double gain = rgb_gain(shape_, arguments);
    const LazyImage floats = convert(as_color(view(workspace, image)), Type::kF32);
    workspace.for_each(floats.bands(), [&](Band band) {
      RowReader pixels(floats);
      for (int y = band.first; y < band.end; ++y) {
        simd::regions().find_colors(pixels.row<float>(y), gain, shape_.width,
                                    &colors_[static_cast<std::size_t>(y) * shape_.width]);
      }
    });
  }

  [[nodiscard]] Colors rows() const {
    return {colors_.data(), static_cast<std::size_t>(shape_.width), shape_.width, shape_.height};
  }

 private:
  Shape shape_;
  Buffer<FixedColor> colors_;
};

// By label.
std::vector<ColorSums> sums_of(const Colors& colors, const Runs& runs) {
  std::vector<ColorSums> sums(std::size_t{runs.highest_label()} + 1);
  for (const Run& run : runs.all()) {
    cancellation_point(run.length());
    ColorSums own = sums[run.label];
    for (int x = run.start; x < run.end; ++x) own.add(colors[run.y][x]);
    sums[run.label] = own;
  }
  return sums;
}

Image similarities(Workspace& workspace, const Colors& colors) {
  Image result = workspace.image({Type::kF32, colors.width, colors.height});
  std::vector<float> roughest(colors.height);
  workspace.for_each_row(result.shape(), [&](int y) {
    roughest[y] = simd::regions().find_roughness(colors, y, result.row<float>(y));
  });
  const float overall = std::ranges::max(roughest);
  workspace.for_each_row(result.shape(), [&](int y) {
    simd::regions().to_similarity(overall, colors.width, result.row<float>(y));
  });
  return result;
}

Runs find_seeds(Workspace& workspace, const Colors& colors, const Image& alike, double level,
                double distance) {
  Image seeds = workspace.image(alike.shape().plane(Type::kMask));
  workspace.for_each(workspace.bands(seeds.shape()), [&](Band band) {
    std::vector<std::uint8_t> flags(colors.width);
    for (int y = band.first; y < band.end; ++y) {
      cancellation_point(colors.width);
      simd::regions().find_seeds(colors, y, alike.row<float>(y), level, distance, flags.data());
      simd::points().pack(Type::kU8, flags.data(), colors.width, seeds.row<std::uint32_t>(y));
    }
  });
  Runs runs(workspace, seeds);
  if (runs.label_components(4) == 0) return {workspace, seeds.shape()};
  return runs;
}

// The pixels of a round are scattered, but are known well ahead. Unless it is inlined, GCC takes
// this for a function with no effect, and drops the call.
[[gnu::always_inline]] inline void prefetch_after(std::size_t index, std::span<const Point> pixels,
                                                  const Colors& colors, const Rows<Label>& labels) {
  constexpr std::size_t kAhead = 16;
  const Point p = pixels[std::min(index + kAhead, pixels.size() - 1)];
  __builtin_prefetch(&colors[p]);
  for (const int y : {p.y - 1, p.y, p.y + 1})
    __builtin_prefetch(labels[replicate(y, labels.height)] + p.x);
}

// In each round, the pixels beside the regions choose on several threads, and then all join.
Image grow(Workspace& workspace, const Colors& colors, const Runs& seeds) {
  // A choice takes about as long as a filter does on this many pixels.
  constexpr std::int64_t kPixelsPerChoice = 32;
  Image regions = seeds.draw();
  const Rows<Label> labels = regions.rows<Label>();
  std::vector<ColorSums> sums = sums_of(colors, seeds);
  std::vector<Point> invited;
  const auto invite = [&](Point p) {
    if (!labels.contains(p) || labels[p] != 0) return;
    labels[p] = kJoining;
    invited.push_back(p);
  };
  for (const Run& run : seeds.all()) {
    cancellation_point(run.length());
    invite({run.start - 1, run.y});
    invite({run.end, run.y});
    for (const int y : {run.y - 1, run.y + 1}) {
      for (int x = run.start; x < run.end; ++x) invite({x, y});
    }
  }
  std::vector<Point> joining;
  std::vector<Label> choices;
  while (!invited.empty()) {
    joining.swap(invited);
    invited.clear();
    choices.resize(joining.size());
    const auto count = static_cast<int>(joining.size());
    workspace.for_each(workspace.bands(count, kPixelsPerChoice * count), [&](Band band) {
      for (int i = band.first; i < band.end; ++i) {
        cancellation_point();
        prefetch_after(i, joining, colors, labels);
        choices[i] = nearest_region(colors, labels, sums.data(), joining[i]);
      }
    });
    for (int i = 0; i < count; ++i) {
      cancellation_point();
      prefetch_after(i, joining, colors, labels);
      labels[joining[i]] = choices[i];
      sums[choices[i]].add(colors[joining[i]]);
      for (int side = 0; side < 4; ++side) invite(beside(joining[i], side));
    }
  }
  return regions;
}

// Each pair of regions that touch, once.
reference::Borders borders_of(const Runs& runs, const Shape& shape) {
  reference::Borders borders;
  // The most that there can be, because growing could take three times as much.
  borders.reserve(std::min<std::size_t>(3 * runs.all().size(), 2 * shape.pixels()));
  // Drops most repeats before the sort.
  reference::Borders lately(4096);
  const auto add = [&](const Run& a, const Run& b) {
    const std::pair<Label, Label> border = std::minmax(a.label, b.label);
    auto& seen = lately[(border.first * 61 + border.second) % lately.size()];
    if (a.label != b.label && seen != border) borders.push_back(seen = border);
  };
  for (int y = 0; y < shape.height; ++y) {
    cancellation_point(shape.width);
    const std::span<const Run> row = runs.row(y);
    for (std::size_t i = 1; i < row.size(); ++i) {
      if (row[i - 1].end == row[i].start) add(row[i - 1], row[i]);
    }
    if (y > 0) for_each_touching(runs.row(y - 1), row, 0, add);
  }
  cancellable_sort(borders, std::less());
  borders.erase(std::ranges::unique(borders).begin(), borders.end());
  return borders;
}

Outcome regions(const StepContext& context) {
  Workspace& workspace = context.workspace();
  const Arguments& arguments = context.step.arguments;
  const ColorImage picture(workspace, context.image(), arguments);
  const Colors colors = picture.rows();
  const Image alike = similarities(workspace, colors);
  // The level to exceed, and the one to report.
  const Triple level =
      arguments.given("similarity")
          ? Triple{arguments.number("similarity"), arguments.number("similarity"), 0}
          : choose_threshold(workspace, alike, {ThresholdSettings::Method::kOtsu});
  const Runs seeds = find_seeds(workspace, colors, alike, level.a, arguments.number("distance"));
  Runs grown(workspace, grow(workspace, colors, seeds));
  Outcome outcome = renumbered(grown);
  outcome.values["similarity"] = level.b;
  return outcome;
}

Outcome merge_regions(const StepContext& context) {
  const ColorImage picture(context.workspace(), *context.operand("image"), context.step.arguments);
  Runs runs(context.workspace(), context.image());
  announce_objects(context.step, runs.highest_label());
  const std::vector<Label> groups = reference::merged_groups(
      sums_of(picture.rows(), runs), borders_of(runs, context.image().shape()),
      merge_rule(context.step.arguments));
  for (Run& run : runs.all()) run.label = groups[run.label];
  if (!context.step.keeps_numbers_of()) return renumbered(runs);
  return {runs.draw(), {{"count", runs.count_objects()}}};
}

// Each pixel has a colour and a similarity. Then there are the seeds' sums, and the pixels that
// join in one round.
BandScratch regions_scratch(const Step& step) {
  return {(16 + 40) * pixels_of(step),
          histogram_scratch(step.input_shape().plane(Type::kU8)).threads};
}

// Each pixel has a colour, and up to one run and two borders.
BandScratch merge_regions_scratch(const Step& step) {
  return {(12 + kRunBytes + 16) * pixels_of(step), {}, reference::kMergingBytes};
}

}  // namespace

std::vector<StepEntry> steps_in_regions() {
  return {{"regions", regions, Reads::kWholeImage, regions_scratch},
          {"merge_regions", merge_regions, Reads::kWholeImage, merge_regions_scratch}};
}

}  // namespace cytomill::cpu

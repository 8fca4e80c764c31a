// regions and merge_regions. Each runs all of its rounds in one kernel.

#include "pipeline/steps/regions.h"

#include <cstdint>
#include <utility>

#include "gpu/kernels/cooperative_grid.cuh"
#include "gpu/kernels/for_each.cuh"
#include "gpu/kernels/histogram.h"
#include "gpu/kernels/labelling/labels.h"
#include "gpu/kernels/labelling/union_find.cuh"
#include "gpu/runtime/step_table.h"
#include "pipeline/steps/color.h"

namespace cytomill::gpu {
namespace {

template <class Sample>
void store_colors(Stream& stream, const DeviceImage& image, double gain, FixedColor* colors) {
  const Rows<const Sample> samples = image.rows<const Sample>();
  const int channels = image.shape.channels;
  each_pixel(stream, image.shape, [=] __device__(Point p) {
    colors[samples.index_of(p)] = FixedColor::of(samples[p.y] + p.x * channels, channels, gain);
  });
}

struct ColorImage {
  DeviceBuffer memory;
  Colors rows;

  ColorImage(const StepContext& context, const DeviceImage& image)
      : memory(context.stream.allocate(image.shape.pixels() * sizeof(FixedColor))),
        rows{memory.as<FixedColor>(), static_cast<std::size_t>(image.shape.width),
             image.shape.width, image.shape.height} {
    with_sample_type(image.shape.type, [&]<class Sample>(Sample) {
      store_colors<Sample>(context.stream, image, rgb_gain(image.shape, context.step.arguments),
                           memory.as<FixedColor>());
    });
  }
};

__device__ void add_sums(ColorSums& total, const ColorSums& part) {
  atomic_add(total.area, part.area);
  for (int i = 0; i < 3; ++i) atomic_add(total.parts[i], part.parts[i]);
}

// ColorSums, by label.
DeviceBuffer sums_of(Stream& stream, const Colors& colors, const DeviceImage& labels, Label count) {
  DeviceBuffer memory = stream.allocate_zeros((count + 1) * sizeof(ColorSums));
  auto* sums = memory.as<ColorSums>();
  each_stretch(stream, labels.labels(), [=] __device__(Label label, Point p, int end) {
    ColorSums part{};
    for (; p.y < end; ++p.y) part.add(colors[p]);
    add_sums(sums[label], part);
  });
  return memory;
}

DeviceImagePtr similarities(Stream& stream, const Colors& colors) {
  DeviceImagePtr result = stream.allocate(Shape{Type::kF32, colors.width, colors.height});
  const Rows<float> rows = result->rows<float>();
  const DeviceBuffer memory = stream.allocate_zeros(sizeof(std::uint32_t));
  auto* roughest = memory.as<std::uint32_t>();
  each_pixel(stream, result->shape, [=] __device__(Point p) {
    rows[p] = roughness(colors, p);
    atomic_raise(*roughest, sort_key(rows[p]));
  });
  each_pixel(stream, result->shape, [=] __device__(Point p) {
    rows[p] = similarity(rows[p], from_sort_key<float>(*roughest));
  });
  return result;
}

// Leaves the similarity to exceed, and the one to report, in `level`.
DeviceImagePtr find_seeds(const StepContext& context, const Colors& colors, Triple* level) {
  const Arguments& arguments = context.step.arguments;
  const DeviceImagePtr image = similarities(context.stream, colors);
  if (arguments.given("similarity")) {
    const double given = arguments.number("similarity");
    each_index(context.stream, 1, [=] __device__(std::uint32_t) { *level = {given, given, 0}; });
  } else {
    choose_threshold(context.stream, *image, {ThresholdSettings::Method::kOtsu}, nullptr, level);
  }
  const Rows<const float> alike = image->rows<const float>();
  const double distance = arguments.number("distance");
  return mask_where(context.stream, image->shape, [=] __device__(Point p) {
    return alike[p] > level->a && is_like_its_neighbors(colors, p, distance);
  });
}

struct Growth {
  Colors colors;
  Rows<Label> labels;
  ColorSums* sums;
  Label* choices;  // One for each of the frontier's items.
  Frontier frontier;

  __device__ void operator()(const CooperativeGrid& threads) const {
    threads.share(0, labels.width * labels.height, [&](std::uint32_t index) {
      const Point p = labels.point_of(index);
      const Label label = *static_cast<volatile Label*>(&labels[p]);
      if (label != 0 && label != kJoining) invite_neighbors(p, frontier);
    });
    frontier.run(
        threads,
        [&](std::uint32_t begin, std::uint32_t end, const Frontier& next) {
          threads.share(begin, end, [&](std::uint32_t i) {
            choices[i] = nearest_region(colors, labels, sums, labels.point_of(next.items[i]));
          });
          threads.share(begin, end, [&](std::uint32_t i) {
            const Point p = labels.point_of(next.items[i]);
            labels[p] = choices[i];
            ColorSums part{};
            part.add(colors[p]);
            add_sums(sums[choices[i]], part);
            invite_neighbors(p, next);
          });
        },
        [&](std::uint32_t index) { labels[labels.point_of(index)] = 0; });
  }

  __device__ void invite_neighbors(Point p, const Frontier& next) const {
    for (int side = 0; side < 4; ++side) {
      const Point q = beside(p, side);
      if (!labels.contains(q) || *static_cast<volatile Label*>(&labels[q]) != 0) continue;
      if (atomicCAS(&labels[q], 0U, kJoining) == 0) next.push(labels.index_of(q));
    }
  }
};

// A group of regions goes by its lowest label.
struct Merging {
  MergeRule rule;
  LabelView regions;
  Label count;
  // These are by label.
  ColorSums* sums;
  UnionFind sets;
  Label* groups;  // Each region's root at the start of the round.
  Offer* offers;
  std::uint32_t* last_busy_round;

  __device__ void operator()(const CooperativeGrid& threads) const {
    threads.share(0, count + 1, [&](Label label) {
      sets.parents[label] = groups[label] = label;
      offers[label] = kNoOffer;
    });
    std::uint32_t round = 0;
    while (round < MergeRule::kMostRoundsByColor) {
      if (!run_round(threads, ++round, false)) break;
    }
    while (run_round(threads, ++round, true)) {
    }
  }

  // False if no region joined another.
  [[nodiscard]] __device__ bool run_round(const CooperativeGrid& threads, std::uint32_t round,
                                          bool by_size) const {
    threads.share(0, regions.rows.width * regions.rows.height,
                  [&](std::uint32_t index) { make_offers(regions.rows.point_of(index), by_size); });
    threads.share(1, count + 1, [&](Label label) {
      if (offers[label] == kNoOffer) return;
      sets.unite(label, static_cast<Label>(offers[label]));
      offers[label] = kNoOffer;
      atomic_raise(*last_busy_round, round);
    });
    if (*last_busy_round != round) return false;
    threads.share(1, count + 1, [&](Label label) {
      const Label root = sets.root(label);
      if (groups[label] == label && root != label) add_sums(sums[root], sums[label]);
      groups[label] = root;
    });
    return true;
  }

  __device__ void make_offers(Point p, bool by_size) const {
    const Label first = groups[regions[p]];
    for (int side = 0; side < 2 && first != 0; ++side) {
      const Label second = groups[regions[beside(p, side)]];
      if (second == 0 || second == first) continue;
      atomic_lower(offers[first], rule.offer(sums, first, second, by_size));
      atomic_lower(offers[second], rule.offer(sums, second, first, by_size));
    }
  }
};

StageResult regions(const StepContext& context) {
  Stream& stream = context.stream;
  const Shape& shape = context.step.shape;
  const ColorImage colors(context, context.input);
  const DeviceBuffer level = stream.allocate(sizeof(Triple));
  DeviceImagePtr result =
      label_components(stream, *find_seeds(context, colors.rows, level.as<Triple>()), 4);
  const Rows<Label> labels = result->rows<Label>();
  const Label count = highest_label(stream, *result);
  if (count == 0) {
    each_pixel(stream, shape, [labels] __device__(Point p) { labels[p] = 1; });
    result->object_count = [] { return Label{1}; };
  } else {
    const DeviceBuffer sums = sums_of(stream, colors.rows, *result, count);
    const DeviceBuffer choices = stream.allocate(shape.pixels() * sizeof(Label));
    const FrontierMemory queue(stream, shape.pixels());
    launch_cooperative(
        stream, shape.pixels(),
        Growth{colors.rows, labels, sums.as<ColorSums>(), choices.as<Label>(), queue.first_wave()});
    renumber(stream, *result, count);
  }
  StageResult stage = counted(context, std::move(result));
  stage.values[context.step.value_name("similarity")] = stream.read_back(&level.as<Triple>()->b);
  return stage;
}

StageResult merge_regions(const StepContext& context) {
  Stream& stream = context.stream;
  const Label count = room_for_objects(stream, context.input);
  const ColorImage colors(context, *context.operand("image"));
  const DeviceBuffer sums = sums_of(stream, colors.rows, context.input, count);
  const DeviceBuffer parents = stream.allocate((count + 1) * sizeof(Node));
  const DeviceBuffer groups = stream.allocate((count + 1) * sizeof(Label));
  const DeviceBuffer offers = stream.allocate((count + 1) * sizeof(Offer));
  const DeviceBuffer round = stream.allocate_zeros(sizeof(std::uint32_t));
  const Merging merging{merge_rule(context.step.arguments),
                        context.input.labels(),
                        count,
                        sums.as<ColorSums>(),
                        {parents.as<Node>()},
                        groups.as<Label>(),
                        offers.as<Offer>(),
                        round.as<std::uint32_t>()};
  launch_cooperative(stream, context.step.shape.pixels(), merging);

  DeviceImagePtr result = stream.allocate(context.step.shape);
  const Rows<Label> labels = result->rows<Label>();
  each_pixel(stream, result->shape,
             [=] __device__(Point p) { labels[p] = merging.groups[merging.regions[p]]; });
  if (context.step.keeps_numbers_of()) {
    count_with_gaps(stream, *result, count);
  } else {
    renumber(stream, *result, count);
  }
  return counted(context, std::move(result));
}

// Each pixel has a colour, a choice and a place in the queue. At most every other one is a seed,
// which has its sums and a new number.
Scratch regions_scratch(const Step& step) {
  return {(sizeof(FixedColor) + 9 + (sizeof(ColorSums) + 4) / 2.0) * padded_pixels_of(step)};
}

Scratch merge_regions_scratch(const Step& step) {
  return {(sizeof(FixedColor) + 1) * padded_pixels_of(step), sizeof(ColorSums) + 24};
}

}  // namespace

std::vector<StepEntry> steps_in_regions() {
  return {{"regions", regions, Fuses::kNone, regions_scratch},
          {"merge_regions", merge_regions, Fuses::kNone, merge_regions_scratch}};
}

}  // namespace cytomill::gpu

// The 3x3 edge operators, and canny: one kernel for non-maximum suppression, and then hysteresis.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>

#include "gpu/kernels/filtering/canny_nms.cuh"
#include "gpu/kernels/filtering/swath_canny_nms.cuh"
#include "gpu/kernels/filtering/swath_filters.h"
#include "gpu/kernels/for_each.cuh"
#include "gpu/kernels/labelling/hysteresis.h"
#include "gpu/runtime/step_table.h"
#include "pipeline/steps/edges.h"
#include "pipeline/steps/gaussian.h"
#include "pipeline/steps/partials.h"

namespace cytomill::gpu {
namespace {

template <class Sample, int kRadius = std::is_same_v<Sample, std::uint8_t> ? kMaxFusedRadius : 0>
void launch_canny_nms(const Stream& stream, const CannyNms<Sample>& search, int radius) {
  if constexpr (kRadius > 0) {
    if (radius < kRadius) {
      launch_canny_nms<Sample, kRadius - 1>(stream, search, radius);
      return;
    }
  }
  using Tile = CannyNmsTile<Sample, kRadius>;
  const std::size_t tiles = std::size_t{1} * divide_up(search.image.width, Tile::kWidth) *
                            divide_up(search.image.height, Tile::kHeight);
  launch(stream, find_ridges<Sample, kRadius>, tiles, Tile::kThreads, search);
}

// The taps of the stage's gaussian, or of no blur at all.
std::vector<std::uint32_t> fused_taps(std::span<const Step> steps) {
  for (const Step& step : steps) {
    if (step.spec->name == "gaussian") return gaussian_taps<std::uint8_t>(step.arguments);
  }
  return {};
}

// Sets the search's taps. Returns what launches it.
template <class Sample>
std::function<void()> prepare_search(const StepContext& context, CannyNms<Sample>& search) {
  const std::vector<std::uint32_t> taps = fused_taps(context.stage);
  const int radius = static_cast<int>(taps.size() / 2);
  if constexpr (std::is_same_v<Sample, std::uint8_t>) {
    const Shape& shape = context.input.shape;
    const std::shared_ptr<DeviceImage> smooth =
        radius == 0
            ? nullptr
            : smooth_in_swaths(context.stream,
                               {context.input, {}, radius, Border::kReflect, shape, {}}, taps);
    if (smooth || (radius == 0 && suits_swaths(shape))) {
      return [&context, &search, smooth] {
        const auto launch_with = [&](const auto& filter) {
          launch_swaths(context.stream, smooth ? *smooth : context.input,
                        static_cast<int>(32 * search.candidates.stride), Border::kReplicate,
                        filter);
        };
        const auto launch_for = [&]<bool kIsL1>(std::bool_constant<kIsL1>) {
          search.measuring ? launch_with(SwathCannyNms<kIsL1, true>(search))
                           : launch_with(SwathCannyNms<kIsL1, false>(search));
        };
        search.settings.l1 ? launch_for(std::true_type()) : launch_for(std::false_type());
      };
    }
  }
  std::copy(taps.begin(), taps.end(), search.taps);
  return [&context, &search, radius] { launch_canny_nms(context.stream, search, radius); };
}

template <class Sample>
StageResult canny_of(const StepContext& context) {
  Stream& stream = context.stream;
  const CannySettings settings = canny_settings(context.step.arguments);
  DeviceImagePtr edges = stream.allocate(context.step.shape);
  const DeviceImagePtr candidates = stream.allocate(context.step.shape);
  CannyNms<Sample> search{.image = context.input.rows<const Sample>(),
                          .channels = context.input.shape.channels,
                          .taps = {},
                          .settings = settings,
                          .measuring = false,
                          .largest_strength = nullptr,
                          .candidates = candidates->rows<std::uint32_t>(),
                          .strong = edges->rows<std::uint32_t>()};
  const std::function<void()> launch_search = prepare_search(context, search);

  LazyValue largest = [] { return 0.0; };
  if (settings.high_is_ratio) {
    const DeviceBuffer measured = stream.allocate_zeros(sizeof(double));
    search.largest_strength = measured.as<double>();
    for (const bool measuring : {true, false}) {
      search.measuring = measuring;
      launch_search();
    }
    largest = stream.read_back(search.largest_strength);
  } else {
    launch_search();
  }
  extend_edges(stream, search.strong, search.candidates);

  return {
      std::move(edges),
      {{context.step.value_name("low"), [=] { return canny_thresholds(settings, largest()).low; }},
       {context.step.value_name("high"),
        [=] { return canny_thresholds(settings, largest()).high; }}}};
}

StageResult edge_filter(const StepContext& context) {
  return apply_stencil(context, edge_stencil(context.step.spec->name, context.step.arguments));
}

StageResult canny(const StepContext& context) {
  return with_sample_type(context.input.shape.type,
                          [&]<class Sample>(Sample) { return canny_of<Sample>(context); });
}

// Strengths are never negative, so their bits as doubles are in the same order as they are.
template <class Sample, class G = Gradient<Sample>>
void raise_to_steepest(const StepContext& context, std::uint64_t* largest) {
  const Rows<const Sample> image = context.input.rows<const Sample>();
  const Rect area = counted_area(context.step);
  const bool l1 = canny_settings(context.step.arguments).l1;
  each_pixel(context.stream, area.shape({}), [=] __device__(Point inside) {
    const int x = area.left + inside.x;
    const auto row = [&](int offset) {
      const Sample* samples = image[replicate(area.top + inside.y + offset, image.height)];
      return sobel_row<G>(samples[replicate(x - 1, image.width)], samples[x],
                          samples[replicate(x + 1, image.width)]);
    };
    const auto strength = static_cast<double>(sobel_slope(row(-1), row(0), row(1), l1).strength);
    atomic_raise(*largest, same_bits<std::uint64_t>(strength));
  });
}

StageResult steepest_slope(const StepContext& context) {
  const DeviceBuffer largest = context.stream.allocate_zeros(sizeof(double));
  with_sample_type(context.input.shape.type, [&]<class Sample>(Sample) {
    raise_to_steepest<Sample>(context, largest.as<std::uint64_t>());
  });
  return {std::make_unique<PendingData>(
      [read = context.stream.read_back(largest.as<const double>())] { return Partial(read()); })};
}

StageResult flood(const StepContext& context) {
  const MaskRows mask = context.input.rows<std::uint32_t>();
  const MaskRows seeds =
      context.other != nullptr ? context.other->rows<std::uint32_t>() : MaskRows{};
  DeviceImagePtr result = context.stream.allocate(context.step.shape);
  const MaskRows reached = result->rows<std::uint32_t>();
  each_point(context.stream, Grid(mask.stride, mask.height), [=] __device__(Point word) {
    const int last = mask.width - 1;
    std::uint32_t rim = word.y == 0 || word.y == mask.height - 1 ? ~0U : 0U;
    if (word.x == 0) rim |= 1U;
    if (word.x == last / 32) rim |= 1U << last % 32;
    reached[word] = mask[word] & (seeds.first != nullptr ? seeds[word] : rim);
  });
  extend_edges(context.stream, reached, mask);
  return {std::move(result)};
}

}  // namespace

std::size_t canny_chain_length(std::span<const Step> chain) {
  std::size_t length = 0;
  const auto next_is = [&](const char* name) {
    return length < chain.size() && chain[length].spec->name == name;
  };
  if (next_is("gray") && chain[length].arguments.word("method") == "luma") ++length;
  if (next_is("gaussian") && chain[length].shape.type == Type::kU8 &&
      gaussian_radius(chain[length].arguments, Type::kU8) <= kMaxFusedRadius) {
    ++length;
  }
  return next_is("canny") ? length + 1 : 0;
}

std::vector<StepEntry> steps_in_edges() {
  return {
      {"laplacian", edge_filter, Fuses::kAround},
      {"roberts", edge_filter, Fuses::kAround},
      {"sobel", edge_filter, Fuses::kAround},
      {"prewitt", edge_filter, Fuses::kAround},
      // Two masks, the nodes of their runs, and the grey and blurred images of the steps before it.
      {"canny", canny, Fuses::kNone, scratch_per_pixel<5>},
      {"steepest_slope", steepest_slope, Fuses::kNone},
      {"flood", flood, Fuses::kNone, scratch_per_pixel<3>}};
}

}  // namespace cytomill::gpu

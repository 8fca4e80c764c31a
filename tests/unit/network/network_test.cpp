// Networks with random weights over their whole range, which trained ones seldom use, on every back
// end and instruction set.

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <random>
#include <set>

#include "cpu/cpu_backend.h"
#include "cpu/network/convolution.h"
#include "network/onnx/network_builder.h"
#include "pipeline/language/parser.h"
#include "pipeline/steps/learning.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using network::View;

class RandomNetwork {
 public:
  explicit RandomNetwork(int channels) : builder(channels), random_(channels) {}

  // The scales keep most outputs between 0 and 255, and some beyond.
  View convolve(const View& input, int inputs, int outputs, int side) {
    network::Kernels kernels{outputs, inputs, side};
    kernels.weights.resize(static_cast<std::size_t>(outputs) * inputs * side * side);
    for (std::int8_t& weight : kernels.weights)
      weight = static_cast<std::int8_t>(between(-128, 127));
    for (int i = 0; i < outputs; ++i) {
      kernels.scales.push_back(
          static_cast<float>(between(8, 16) / (900 * side * std::sqrt(inputs))));
      kernels.biases.push_back(between(-3000, 3000));
    }
    const int zero_point = between(100, 150);
    return builder.convolve(input, {1, zero_point}, kernels, {1, between(90, 160)});
  }

  network::Models as_model(const View& maps) && {
    static int made = 0;
    network::Models models;
    models.add({"random", std::to_string(++made), false, std::move(builder).finish(maps)});
    return models;
  }

  network::NetworkBuilder builder;

 private:
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  std::mt19937 random_;
};

// It has every kind of layer, odd and even numbers of blocks, and channels that do not fill them.
network::Models small_unet(int channels, int maps) {
  RandomNetwork net(channels);
  const View image = network::NetworkBuilder::image();
  const View fine = net.convolve(image, channels, 5, 3);
  const View middle = net.convolve(net.builder.pool(fine), 5, 33, 3);
  const View coarse = net.convolve(net.convolve(net.builder.pool(middle), 33, 64, 1), 64, 20, 3);
  const View halved = fine.mapped([](float byte) { return std::floor(byte / 2) + 60; });
  const std::array parts = {net.builder.enlarge(net.builder.enlarge(coarse)), halved,
                            net.builder.enlarge(middle), image};
  const View joined = net.convolve(net.builder.concatenate(parts), 58 + channels, 16, 3);
  const View last = net.convolve(joined, 16, maps, 1);
  return std::move(net).as_model(last);
}

Plan plan_of(const network::Models& models, double scale, const Shape& shape, Point origin = {}) {
  Program program = compile(parse_pipeline(fmt::format("infer model=random scale={}", scale)),
                            {.models = &models});
  program.steps[0].origin = origin;
  return make_plan(std::move(program), {&shape, 1}, {});
}

Image maps_of(Backend& backend, const network::Models& models, double scale, const Image& image,
              Point origin = {}) {
  std::vector<Decoded> inputs;
  inputs.emplace_back(image.clone());
  const Plan plan = plan_of(models, scale, image.shape(), origin);
  return std::get<Image>(execute(plan, std::move(inputs), *backend.make_lane()).outputs[0]).clone();
}

void expect_the_references_maps(Backend& backend) {
  for (const auto& [channels, maps] : {std::pair{1, 1}, {3, 2}, {3, 3}}) {
    const network::Models models = small_unet(channels, maps);
    for (const auto& [width, height, scale] : {std::tuple{1, 1, 1.0},
                                               {131, 35, 1.0},
                                               {64, 16, 1.0},
                                               {9, 150, 2.0},
                                               {21, 6, 0.125},
                                               {50, 19, 0.7},
                                               {263, 41, 3.3},
                                               {300, 70, 32.0}}) {
      const Image image = textured({Type::kU8, width, height, channels});
      ASSERT_TRUE(identical(maps_of(backend, models, scale, image),
                            maps_of(reference_backend(), models, scale, image)))
          << to_string(image.shape()) << " at the scale " << scale;
    }
  }
}

TEST(Networks, TheRandomOneGivesManyLevels) {
  const Image maps =
      maps_of(reference_backend(), small_unet(1, 1), 1, textured({Type::kU8, 131, 35}));
  std::set<double> levels;
  for_each_point(maps.shape(), [&](Point p) { levels.insert(sample_at(maps, p.x, p.y)); });
  EXPECT_GT(levels.size(), 100);
}

TEST(Networks, EachInstructionSetGivesTheReferencesMaps) {
  std::string names;
  for (const std::string_view name : cpu::Convolver::instruction_sets()) {
    SCOPED_TRACE(name);
    expect_the_references_maps(
        *make_cpu_backend({.least_band_pixels = 1000, .instruction_set = name}));
    names.append(name).append(" ");
  }
  RecordProperty("instruction_sets", names);
}

class Inference : public OnEachBackend {};
INSTANTIATE_TEST_SUITE_P(On, Inference, ::testing::ValuesIn(kAllBackends), name_of_parameter);

TEST_P(Inference, GivesTheReferencesMaps) {
  expect_the_references_maps(backend());
}

TEST_P(Inference, ATileWithItsHaloGivesWhatOnePieceDoes) {
  const network::Models models = small_unet(3, 3);
  for (const double scale : {0.45, 1.0, 1.37, 2.0, 5.1}) {
    const int side = static_cast<int>(70 * scale) + 20;
    const Image image = textured({Type::kU8, side, side, 3});
    const Image whole = maps_of(backend(), models, scale, image);
    const int halo = plan_of(models, scale, image.shape()).stages[0].steps[0].halo();
    for_each_square(Rect::of(image.shape()), side / 3 + 1, [&](const Rect& tile) {
      const Rect window = tile.grown(halo).within(Rect::of(image.shape()));
      const Image part = maps_of(backend(), models, scale, cropped(image, window), window.corner());
      EXPECT_TRUE(identical(cropped(part, tile.seen_from(window)), cropped(whole, tile)))
          << "at the scale " << scale << ", from (" << tile.left << ", " << tile.top << ")";
    });
  }
}

// A strip is narrow enough to be one patch on any back end.
TEST_P(Inference, LargeImagesInPatchesGiveWhatOnePatchDoes) {
  RandomNetwork net(1);
  const View wide = net.convolve(network::NetworkBuilder::image(), 1, 784, 1);
  const View coarse = net.convolve(net.convolve(net.builder.pool(wide), 784, 8, 1), 8, 8, 3);
  const View last = net.convolve(net.builder.enlarge(coarse), 8, 1, 3);
  const network::Models models = std::move(net).as_model(last);
  const int host_side = GetParam() == "cpu" ? 500 : 350;
  const int side = GetParam() == "gpu" ? 1300 : host_side;
  const Image image = textured({Type::kU8, side, side});
  const Step step = plan_of(models, 1.2, image.shape()).stages[0].steps[0];
  ASSERT_LT(backend().scratch_of(step).bytes, 1000.0 * side * side / 1.44);

  const Image whole = maps_of(backend(), models, 1.2, image);
  for (const Rect& strip : {Rect{0, side / 2 - 20, side, side / 2 + 20}, {99, 0, 139, side}}) {
    const Rect window = strip.grown(step.halo()).within(Rect::of(image.shape()));
    const Image part = maps_of(backend(), models, 1.2, cropped(image, window), window.corner());
    EXPECT_TRUE(identical(cropped(part, strip.seen_from(window)), cropped(whole, strip)));
  }
}

}  // namespace
}  // namespace cytomill::test

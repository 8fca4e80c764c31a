#include "gpu/self_test.h"

#include <array>
#include <random>
#include <string>
#include <utility>

#include "codec/codec.h"
#include "codec/jpeg/jpeg.h"
#include "pipeline/execute/execute.h"
#include "pipeline/language/parser.h"

namespace cytomill::gpu {
namespace {

// A ramp on the left and noise on the right, at a size that ends in partial blocks.
Image test_picture(int channels) {
  Image image({Type::kU8, 101, 75, channels});
  std::minstd_rand noise(1);
  const int samples = image.width() * channels;
  for (int y = 0; y < image.height(); ++y) {
    for (int i = 0; i < samples; ++i) {
      image.row<std::uint8_t>(y)[i] =
          static_cast<std::uint8_t>(i < samples / 2 ? i + y * (1 + i % channels) : noise() >> 8);
    }
  }
  return image;
}

Execution run(const std::string& text, const Shape& shape, Decoded input, Lane& lane,
              const FusionRule& fuse) {
  std::vector<Decoded> inputs;
  inputs.push_back(std::move(input));
  Plan plan = make_plan(compile(parse_pipeline(text), {}), {&shape, 1}, fuse);
  for (Output& output : plan.outputs)
    output.is_only_for_file = plan.shapes[output.slot].type == Type::kMask;
  return execute(plan, std::move(inputs), lane);
}

}  // namespace

std::string find_decoder_fault(BatchDecoder& decoder, Lane& lane) {
  constexpr std::array kKinds = {
      std::pair{1, JpegOptions{90, {1, 1}}}, std::pair{3, JpegOptions{100, {1, 1}}},
      std::pair{3, JpegOptions{75, {2, 1}}}, std::pair{3, JpegOptions{30, {1, 2}}},
      std::pair{3, JpegOptions{90, {2, 2}, 3}}};
  for (const auto& [channels, options] : kKinds) {
    const std::string file = encode_jpeg(test_picture(channels), options);
    const Source source = inspect_file(file);
    BackendValuePtr decoded = std::move(decoder.decode(std::array{&source}).images[0]);
    if (!decoded) return "the JPEG decoder refused a test image";
    const Execution result = run("output input", source.shape, std::move(decoded), lane, {});
    if (encode(std::get<Image>(result.outputs[0]), Format::kRaw) !=
        encode(decode(source), Format::kRaw)) {
      return "the JPEG decoder's pixels differ from libjpeg-turbo's";
    }
  }
  return "";
}

void warm_up(const Backend& backend, Lane& lane) {
  const FusionRule fuse = [&](std::span<const Step> chain) { return backend.fused_length(chain); };
  Image picture = test_picture(3);
  const Shape shape = picture.shape();
  run("gaussian | gray | canny | gray | gaussian size=5 | canny", shape, std::move(picture), lane,
      fuse);
}

}  // namespace cytomill::gpu

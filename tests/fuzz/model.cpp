// The model reader. A model that it accepts must also run, with the same maps on both host back
// ends.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "cpu/cpu_backend.h"
#include "cpu_reference/reference_backend.h"
#include "network/model.h"
#include "pipeline/execute/execute.h"
#include "pipeline/language/parser.h"
#include "pipeline/plan/plan_cost.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/mutate_message.h"

namespace cytomill::fuzz {
namespace {

Image maps_on(Backend& backend, const Plan& plan) {
  Image image(plan.shapes.front());
  auto* bytes = image.row<std::uint8_t>(0);
  std::iota(bytes, bytes + image.shape().bytes(), std::uint8_t{200});
  std::vector<Decoded> inputs;
  inputs.emplace_back(std::move(image));
  return std::get<Image>(execute(plan, std::move(inputs), *backend.make_lane()).outputs[0]).clone();
}

void check_model(std::string_view file) {
  constexpr std::uint64_t kMostWork = 2'000'000;
  network::Models models;
  if (!is_accepted([&] { models.add(network::read_model("fuzzed", file)); })) return;
  const Shape shape{Type::kU8, 13, 5, models.find("fuzzed")->network.input_channels()};
  const Plan plan = make_plan(compile(parse_pipeline("infer model=fuzzed"), {.models = &models}),
                              {&shape, 1}, {});
  if (work_of(plan) > kMostWork) return;
  const Image expected = maps_on(*make_reference_backend(), plan);
  const Image actual = maps_on(*make_cpu_backend({.threads = 1}), plan);
  for (int y = 0; y < shape.height; ++y) {
    require(
        std::memcmp(actual.row<char>(y), expected.row<char>(y), actual.shape().row_bytes()) == 0,
        "the back ends agree");
  }
}

}  // namespace
}  // namespace cytomill::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cytomill::fuzz::check_model(cytomill::fuzz::as_text(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  return cytomill::fuzz::mutate_serialized(onnx::ModelProto(), data, size, room, seed);
}

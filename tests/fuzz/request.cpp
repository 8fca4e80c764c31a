#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "server/api/wire.h"
#include "server/api/wire_message.h"
#include "server/api/wire_slide.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/mutate_message.h"

namespace cytomill::fuzz {
namespace {

Config small_config() {
  Config config;
  config.backend = "cpu";
  config.workers = 1;
  config.max_pixels = kMaxPixels;
  return config;
}

void check_job(const v1::ProcessRequest& request, const Job& job) {
  require(job.backend != nullptr, "a job has a back end");
  require(std::cmp_equal(job.inputs.size() - job.second_readings, request.inputs_size()),
          "a job has every input");
  require(!job.formats.empty() && job.formats.size() <= job.plan->outputs.size(),
          "each format belongs to an output");
  require(job.jpeg_quality >= 1 && job.jpeg_quality <= 100, "the JPEG quality is 1 to 100");
  for (const Stage& stage : job.plan->stages) {
    for (const Step& step : stage.steps) {
      require(step.shape.pixels() <= kMaxPixels, "no result is past the limit");
    }
  }
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    require(job.inputs[i].source.shape == job.plan->shapes.at(i), "the plan is for these inputs");
    const JobInput& input = job.inputs[i];
    check_axes(input.axes);
    if (input.selection) {
      checked_decode(*input.selection, input.source.options);
    } else {
      checked_decode(input.source);
    }
  }
}

void check_request(const v1::ProcessRequest& request, const Continuation& rest) {
  static const Config config = small_config();
  static const Backends backends(config);
  static PlanCache plans;
  is_accepted([&] { check_job(request, make_job(request, backends, config, plans, rest)); });

  v1::SlideJob job;
  *job.mutable_request() = request;
  job.set_file_bytes(3);
  job.add_file_sizes(1);
  job.add_file_sizes(2);
  for (v1::Input& input : *job.mutable_request()->mutable_inputs()) {
    if (input.has_encoded() || input.has_raw()) input.clear_source();
    for (int i = 0; i < input.files().encoded_size(); ++i) input.mutable_files()->add_uploaded(i);
    if (input.has_files()) input.mutable_files()->clear_encoded();
  }
  is_accepted([&] {
    const slide::Request checked = make_slide_request(job, config);
    require(checked.inputs.size() == checked.program.inputs.size(), "a slide has every input");
    for (const slide::Request::Input& input : checked.inputs) {
      require(!input.files.empty() && std::ranges::min(input.files) >= 0 &&
                  std::ranges::max(input.files) < job.file_sizes_size(),
              "an input's files are in the upload");
    }
  });
}

// Only a large message is surveyed before it is parsed, so some are also sent behind a large image.
void check_message(std::string_view bytes) {
  static const grpc::Slice large_input = [] {
    v1::ProcessRequest request;
    request.add_inputs()->set_encoded(std::string(kMaxOtherBytes, 'x'));
    return grpc::Slice(request.SerializeAsString());
  }();
  const std::array slices = {large_input, grpc::Slice(bytes.data(), bytes.size())};
  grpc::ByteBuffer large(slices.data(), 2);
  grpc::ByteBuffer small(&slices[1], 1);
  v1::ProcessRequest request;
  JpegInPlace jpeg;
  const bool passes_scan =
      bytes.size() % 8 == 0 && is_accepted([&] { parse_message(large, request, jpeg); });
  request.Clear();
  if (!is_accepted([&] { parse_message(small, request, jpeg); })) {
    require(!passes_scan, "the survey lets no malformed message through");
    return;
  }
  check_request(request, jpeg.rest());
}

}  // namespace
}  // namespace cytomill::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cytomill::fuzz::check_message(cytomill::fuzz::as_text(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  return cytomill::fuzz::mutate_serialized(cytomill::v1::ProcessRequest(), data, size, room, seed);
}

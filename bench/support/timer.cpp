// Times pipelines on a back end, with no server in between. It reads a JSON object from each line
// of its input, and answers each with another:
//
//   backend    gpu, cpu or reference
//   file       the image
//   prepare    optional: a pipeline whose result takes the image's place, such as a mask
//   pipeline   or `recipe`, with a recipe's name
//   repeats    how many runs each median is of, after one to warm up
//   cold       optional: each run starts with the image in none of a GPU's caches, and behind other
//              work, so that the time is that of the kernels and not of launching them
//
//   {"us": all the steps, "stages": [{"name", "us"}]}, or {"error"}

#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "codec/codec.h"
#include "core/base/refuse.h"
#include "cpu/cpu_backend.h"
#include "cpu_reference/reference_backend.h"
#include "gpu/gpu_backend.h"
#include "pipeline/execute/execute.h"
#include "pipeline/language/parser.h"
#include "pipeline/recipes/recipes.h"

namespace cytomill {
namespace {

using Json = nlohmann::json;

std::unique_ptr<Backend> start_backend(const std::string& name) {
  if (name == "reference") return make_reference_backend();
  if (name == "cpu") return make_cpu_backend();
  if (name != "gpu") refuse("there is no back end called {}", name);
  GpuStart start = start_gpu_backend(
      {.pinned_bytes = std::uint64_t{2} << 30, .decodes_jpeg = false, .lanes = 1});
  if (!start.backend) refuse("{}", start.explanation);
  return std::move(start.backend);
}

Image read_image(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("cannot open {}", path);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  return decode(inspect_file(bytes));
}

double median(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return (numbers[(numbers.size() - 1) / 2] + numbers[numbers.size() / 2]) / 2;
}

class Runner {
 public:
  explicit Runner(const std::string& name)
      : backend_(start_backend(name)), lane_(backend_->make_lane()) {}

  Execution run(const PipelineSyntax& pipeline, const Image& image, bool cold = false) {
    const Plan plan =
        make_plan(compile(pipeline, {}), {&image.shape(), 1},
                  [&](std::span<const Step> chain) { return backend_->fused_length(chain); });
    Image copy(image.shape(), backend_->host_memory());
    std::copy_n(image.data(), image.shape().bytes(), copy.data());
    std::vector<Decoded> inputs;
    if (cold && !backend_->devices().empty()) {
      inputs.emplace_back(lane_->load(std::move(copy)));
      evict();
    } else {
      inputs.emplace_back(std::move(copy));
    }
    return execute(plan, std::move(inputs), *lane_);
  }

 private:
  // Reads an image several times the size of any GPU's cache.
  void evict() {
    constexpr int kPasses = 4;
    if (!ballast_) ballast_ = lane_->load(Image::zeros({Type::kF32, 8192, 8192, 1}));
    lane_->begin_stage("upload");
    for (int pass = 0; pass < kPasses; ++pass) lane_->convert(*ballast_, Type::kMask);
  }

  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Lane> lane_;
  BackendValuePtr ballast_;
};

class Timer {
 public:
  Json answer(const Json& question) {
    const std::string backend = question.at("backend");
    Runner& runner = runners_.try_emplace(backend, backend).first->second;
    const PipelineSyntax pipeline =
        question.contains("recipe") ? find_recipe(question["recipe"].get<std::string>()).pipeline
                                    : parse_pipeline(question.at("pipeline").get<std::string>());
    const Image& image = input(runner, question.at("file"), question.value("prepare", ""));
    const bool cold = question.value("cold", false);

    std::vector<StageTime> stages = steps_of(runner.run(pipeline, image, cold));
    std::vector<std::vector<double>> times(stages.size());
    std::vector<double> totals(std::max(1, question.at("repeats").get<int>()));
    for (double& total : totals) {
      stages = steps_of(runner.run(pipeline, image, cold));
      for (std::size_t i = 0; i < stages.size(); ++i) {
        total += times[i].emplace_back(1000 * stages[i].ms);
      }
    }
    Json reply = {{"us", median(totals)}, {"stages", Json::array()}};
    for (std::size_t i = 0; i < stages.size(); ++i) {
      reply["stages"].push_back({{"name", stages[i].name}, {"us", median(times[i])}});
    }
    return reply;
  }

 private:
  static std::vector<StageTime> steps_of(Execution execution) {
    std::erase_if(execution.stages, [](const StageTime& stage) {
      return stage.name == "upload" || stage.name == "download";
    });
    return std::move(execution.stages);
  }

  const Image& input(Runner& runner, const std::string& file, const std::string& prepare) {
    const std::pair key(file, prepare);
    if (const auto known = inputs_.find(key); known != inputs_.end()) return known->second;
    Image image = read_image(file);
    if (!prepare.empty()) {
      image = std::get<Image>(runner.run(parse_pipeline(prepare), image).outputs.at(0)).clone();
    }
    return inputs_.emplace(key, std::move(image)).first->second;
  }

  std::map<std::string, Runner> runners_;
  std::map<std::pair<std::string, std::string>, Image> inputs_;
};

}  // namespace
}  // namespace cytomill

int main() {  // NOLINT(bugprone-exception-escape): only a failure to write the error escapes.
  cytomill::Timer timer;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << timer.answer(nlohmann::json::parse(line)) << '\n';
    } catch (const std::exception& error) {
      std::cout << nlohmann::json{{"error", error.what()}} << '\n';
    }
    std::cout.flush();
  }
}

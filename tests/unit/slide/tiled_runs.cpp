#include "tests/unit/slide/tiled_runs.h"

#include <mutex>

#include "codec/codec.h"
#include "codec/deflate/labels.h"
#include "codec/raw.h"
#include "pipeline/language/parser.h"
#include "slide/process.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

class LaneTileExecutor final : public slide::TileExecutor {
 public:
  explicit LaneTileExecutor(Backend& backend) : backend_(backend), lane_(backend.make_lane()) {}

  Backend& backend() override { return backend_; }
  Execution run(Plan plan, std::span<Input> offers) override {
    std::vector<Decoded> inputs;
    inputs.reserve(offers.size());
    for (const Input& offer : offers) inputs.emplace_back(offer.read());
    const std::scoped_lock lock(mutex_);
    widest = std::max(widest, plan.shapes.front().width);
    for (const Stage& stage : plan.stages) {
      for (const Step& step : stage.steps) ++runs[step.spec->name];
    }
    runs["a colour input"] +=
        std::ranges::count(std::span(plan.shapes).first(offers.size()), 3, &Shape::channels);
    return execute(plan, std::move(inputs), *lane_);
  }
  void check() override {}
  void reserve(std::uint64_t) override {}

  int widest = 0;
  std::map<std::string, std::int64_t> runs;

 private:
  Backend& backend_;
  std::mutex mutex_;
  std::unique_ptr<Lane> lane_;
};

// Puts the results together again.
struct Collector final : slide::ResultSink {
  void begin(const slide::SlideInfo& slide_info) override {
    for (const slide::Result& result : slide_info.results) {
      names.push_back(result.name);
      execution.outputs.push_back(result.shape.type == Type::kTable ? Data(Table{})
                                                                    : Image::zeros(result.shape));
    }
  }
  void progress(const slide::Progress& now) override {
    if (passes == 0) passes = now.passes;
  }
  void tile(const std::string& name, Point corner, const Image& pixels) override {
    const std::scoped_lock lock(mutex);
    paste(pixels, corner, std::get<Image>(output(name)), {});
  }
  void labels(const std::string& name, const Rect& area, std::span<const Run> runs) override {
    tile(name, area.corner(), inflate_raw(deflate_labels(runs, area), area.shape({Type::kLabels})));
  }
  void rows(const std::string& name, const Table& table) override { output(name) = table; }
  void geojson(std::string_view part) override { text += part; }

  Data& output(const std::string& name) {
    return execution.outputs[std::ranges::find(names, name) - names.begin()];
  }

  std::mutex mutex;
  std::vector<std::string> names;
  Execution execution;
  std::string text;
  int passes = 0;
};

}  // namespace

Tiled in_tiles(slide::TileExecutor& executor, const std::string& pipeline, const Image& image,
               int tile, const TileOptions& options) {
  const std::string file = encode(image, Format::kTiff);
  slide::Spool spool(::testing::TempDir(), options.spool_bytes);
  slide::SpoolFolder folder(spool, file.size());
  slide::SpoolFile(folder, {.index = 0}).append(std::as_bytes(std::span(file)));
  Collector collector;
  slide::Summary summary = slide::process({.program = compile(parse_pipeline(pipeline), {}),
                                           .inputs = {{.pixel_size_um = 0.3}},
                                           .geojson = options.geojson,
                                           .tile = tile,
                                           .overlap = options.overlap},
                                          folder, {.threads = 3}, executor, collector);
  collector.execution.values = std::move(summary.values);
  collector.execution.warnings = std::move(summary.warnings);
  return {std::move(collector.execution), collector.text, collector.passes};
}

Tiled in_tiles(Backend& backend, const std::string& pipeline, const Image& image, int tile,
               const TileOptions& options) {
  LaneTileExecutor executor(backend);
  Tiled tiled = in_tiles(executor, pipeline, image, tile, options);
  tiled.widest_window = executor.widest;
  tiled.runs = executor.runs;
  return tiled;
}

Plan whole_plan(const std::string& pipeline, const Image& image) {
  return make_plan(compile(parse_pipeline(pipeline), {}), {&image.shape(), 1},
                   [](auto) { return 1; }, {0.3});
}

Execution in_one_piece(const std::string& pipeline, const Image& image) {
  std::vector<Decoded> inputs;
  inputs.emplace_back(image.clone());
  return execute(whole_plan(pipeline, image), std::move(inputs), *reference_backend().make_lane());
}

}  // namespace cytomill::test

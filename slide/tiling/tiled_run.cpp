#include <algorithm>
#include <future>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "slide/output/delivery.h"
#include "slide/output/outliner.h"
#include "slide/output/spatial_results.h"
#include "slide/slide_plan.h"
#include "slide/tiling/annotated_tiles.h"
#include "slide/tiling/pass.h"
#include "slide/tiling/tissue.h"

namespace cytomill::slide {
namespace {

class TiledRun {
 public:
  TiledRun(SlidePlan& slide_plan, SpoolFolder& folder, TileExecutor& executor, ResultSink& sink)
      : slide_plan_(slide_plan),
        sink_(sink),
        grid_(slide_plan.shapes.front(), slide_plan.tile),
        workers_(executor, sink, thread_count(), 0),
        context_{executor,
                 workers_,
                 folder,
                 slide_plan.slide_limits,
                 grid_,
                 slide_plan.overlap,
                 slide_plan.skips_tiles()} {
    // As far as memory goes, there is room for windows with wide halos.
    context_.make_room_for(std::min(most_window_pixels(), thread_count() * window_pixels(256)));
    plan_passes();
  }

  void run() {
    const bool tissue_only = slide_plan_.request.tissue_only;
    workers_.add_passes(pass_plan_->passes() + (tissue_only ? 1 : 0) + spatial_passes(slide_plan_));
    if (tissue_only) skip_glass();
    run_steps();
    add_steps_warnings();
    Summary& summary = slide_plan_.summary;
    summary.values = std::move(context_.values);
    const OutputTables tables = [&](std::size_t i) -> const Table& {
      return context_.graph[output(i)].table;
    };
    send_spatial_results(slide_plan_, tables, context_.executor, workers_, sink_);
    std::future<void> tables_sent = start_sending_tables();
    run_passes(pass_plan_->passes_of_steps(), pass_plan_->passes());
    tables_sent.get();
    if (outliner_ != nullptr)
      workers_.timed("encode", [&] { send_outlines(*slide_plan_.outlines); });
    summary.stages = workers_.stages();
    for (const auto& [input, name] : workers_.decoders()) summary.inputs.at(input).decoder = name;
    std::ranges::move(context_.warnings, std::back_inserter(summary.warnings));
  }

 private:
  [[nodiscard]] std::vector<Result>& results() const { return slide_plan_.summary.results; }
  [[nodiscard]] Slot output(std::size_t i) const {
    return pass_plan_->node_of(slide_plan_.plan.outputs[i].slot);
  }
  [[nodiscard]] const AnnotationSet* annotations() const {
    return slide_plan_.spatial ? slide_plan_.spatial->annotations() : nullptr;
  }

  // Fills the graph, which must be empty.
  void plan_passes() {
    pass_plan_ =
        std::make_unique<PassPlan>(context_, slide_plan_.plan,
                                   std::vector<std::shared_ptr<const RegionSource>>(
                                       slide_plan_.views.begin(), slide_plan_.views.end()));
    for (std::size_t i = 0; i < results().size(); ++i) {
      if (results()[i].shape.type == Type::kTable) continue;
      pass_plan_->add_sender(make_sender(context_, output(i), sink_, results()[i].name), output(i));
    }
    if (slide_plan_.outlines) add_outliner(*slide_plan_.outlines);
    if (is_worth_storing_input()) pass_plan_->store(pass_plan_->node_of(0));
    if (context_.executor.has_one_device()) pass_plan_->keep_maps();
  }

  void run_passes(int first, int end) {
    for (int pass = first; pass < end; ++pass) {
      run_pass(context_, scheduled_);
      scheduled_ = pass_plan_->begin(pass + 1);
    }
  }

  // Runs the steps' passes, in as many rounds as annotations call for.
  void run_steps() {
    std::optional<AnnotatedTiles> tiles;
    if (annotations() != nullptr)
      tiles.emplace(context_, grid_, *annotations(), context_.overlap.for_larger);
    // Nothing is sent while there may be a further round.
    if (context_.unannotated.has_any()) workers_.add_passes(pass_plan_->postpone_senders());
    const std::size_t earlier_warnings = context_.warnings.size();
    scheduled_ = pass_plan_->begin(0);
    run_passes(0, pass_plan_->passes_of_steps());
    while (tiles && workers_.timed("join", [&] { return tiles->widen(); })) {
      context_.warnings.resize(earlier_warnings);
      plan_passes();
      pass_plan_->postpone_senders();
      tiles->restore_statistics(*pass_plan_);
      workers_.add_passes(pass_plan_->passes_of_steps());
      scheduled_ = pass_plan_->begin(0);
      run_passes(0, pass_plan_->passes_of_steps());
    }
  }

  void add_outliner(const OutlineSource& source) {
    const Slot objects = output(source.objects);
    const Slot labels = context_.graph.shape(objects).type == Type::kMask
                            ? pass_plan_->derive("label", objects)
                            : objects;
    auto outliner = std::make_unique<Outliner>(context_, labels, slide_plan_.view().transform(),
                                               slide_plan_.frame_of(source));
    outliner_ = outliner.get();
    pass_plan_->add_reader(std::move(outliner), labels);
  }

  // JPEG 2000, and a level that is halved, take far longer to read than the spool does. Glass that
  // is skipped would be missing from the halos.
  [[nodiscard]] bool is_worth_storing_input() const {
    const Slide::Metadata& metadata = slide_plan_.pages.front()->metadata();
    const bool is_slow =
        metadata.decoder == "openslide" || !metadata.levels[slide_plan_.view().level()].is_stored;
    return is_slow && slide_plan_.shapes.front().type != Type::kLabels &&
           pass_plan_->passes_that_read(0) > 1 && !slide_plan_.skips_tiles() &&
           slide_plan_.shapes.front().bytes() < context_.folder.spare_bytes();
  }

  [[nodiscard]] std::int64_t window_pixels(int halo) const {
    return std::min(grid_.area(0).grown(halo).pixels(), grid_.whole().pixels());
  }
  [[nodiscard]] std::int64_t most_window_pixels() const {
    return static_cast<std::int64_t>(slide_plan_.slide_limits.tile_bytes / kWindowPixelBytes);
  }
  // As many as have room for a window with a narrow halo each.
  [[nodiscard]] int thread_count() const {
    return static_cast<int>(
        std::clamp<std::int64_t>(most_window_pixels() / window_pixels(64), 1,
                                 std::min(slide_plan_.slide_limits.threads, grid_.count())));
  }

  void skip_glass() {
    constexpr std::int64_t kOverviewPixels = 2048 * 2048;
    const View& view = slide_plan_.view();
    const View overview =
        View::fitting(*slide_plan_.pages.front(), slide_plan_.region,
                      std::min(kOverviewPixels, context_.slide_limits.piece_pixels));
    std::vector<bool> is_glass = find_glass(
        context_, view, overview, slide_plan_.pixel_sizes_um.front() / view.transform().downsample);
    if (std::ranges::count(is_glass, false) > 0) {
      grid_.skip(std::move(is_glass));
    } else {
      context_.warnings.emplace_back("--tissue-only found no tissue, so nothing was skipped");
    }
  }

  // Tables must still be in the pixels of the level that was processed.
  void add_steps_warnings() {
    for (const Stage& stage : slide_plan_.plan.stages) {
      const Slot slot = stage.steps.front().slot;
      const Node& node = context_.graph[pass_plan_->node_of(slot)];
      add_warnings(node.step, context_.values, is_returned_or_read(slot) ? &node.table : nullptr,
                   context_.warnings);
    }
  }

  [[nodiscard]] bool is_returned_or_read(Slot slot) const {
    const Plan& plan = slide_plan_.plan;
    return std::ranges::count(plan.outputs, slot, &Output::slot) > 0 ||
           std::ranges::any_of(plan.stages, [&](const Stage& stage) {
             return std::ranges::count(stage.operands(), slot, &Operand::slot) > 0;
           });
  }

  // The tables go on a thread of their own, beside the images that are still to be sent.
  std::future<void> start_sending_tables() {
    std::set<Slot> placed;
    std::vector<std::pair<std::string, const Table*>> tables;
    for (std::size_t i = 0; i < results().size(); ++i) {
      Result& result = results()[i];
      if (result.shape.type == Type::kLabels)
        result.object_count = context_.graph.objects(output(i)).count();
      if (result.shape.type != Type::kTable) continue;
      Table& table = context_.graph[output(i)].table;
      // Two names can stand for one table.
      if (placed.insert(output(i)).second) slide_plan_.view().transform().apply(table);
      tables.emplace_back(result.name, &table);
    }
    return std::async(std::launch::async, [this, tables] {
      workers_.timed("encode", [&] {
        for (const auto& [name, table] : tables) send_table(sink_, name, *table);
      });
    });
  }

  void send_outlines(const OutlineSource& source) {
    if (outliner_->is_past_limit()) return;
    send_geojson(
        sink_, outliner_->count(), [&](std::size_t row) { return outliner_->feature(row); },
        source.measurements ? &context_.graph[output(*source.measurements)].table : nullptr);
  }

  SlidePlan& slide_plan_;
  ResultSink& sink_;
  Grid grid_;
  TileWorkers workers_;
  TilingContext context_;
  std::unique_ptr<PassPlan> pass_plan_;
  std::vector<PassPlan::ScheduledReducer> scheduled_;  // For the next pass.
  const Outliner* outliner_ = nullptr;
};

}  // namespace

void run_in_tiles(SlidePlan& slide_plan, SpoolFolder& folder, TileExecutor& executor,
                  ResultSink& sink) {
  TiledRun(slide_plan, folder, executor, sink).run();
}

}  // namespace cytomill::slide

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "slide/output/delivery.h"
#include "slide/output/outliner.h"
#include "slide/slide_plan.h"
#include "slide/tiling/pass.h"
#include "slide/tiling/tissue.h"

namespace cytomill::slide {
namespace {

class TiledRun {
 public:
  TiledRun(Commission& commission, SpoolFolder& folder, Host& host, Receiver& receiver)
      : commission_(commission),
        receiver_(receiver),
        grid_(commission.shapes.front(), commission.tile),
        context_{host, folder, commission.bounds, grid_, commission.request.overlap, workspace_},
        schedule_(context_, commission.plan,
                  std::vector<std::shared_ptr<const Plane>>(commission.views.begin(),
                                                            commission.views.end())) {
    for (std::size_t i = 0; i < results().size(); ++i) {
      if (results()[i].shape.type == Type::kTable) continue;
      schedule_.add_reader(gather_for_sending(context_, output(i), receiver, results()[i].name),
                           output(i));
    }
    if (commission.outlines) add_outliner(*commission.outlines);
    if (is_worth_storing_input()) schedule_.store(schedule_.node_of(0));
  }

  void run() {
    const bool tissue_only = commission_.request.tissue_only;
    Crew crew(context_.host, receiver_, reserve_threads(),
              schedule_.passes() + (tissue_only ? 1 : 0));
    if (tissue_only) skip_glass(crew);
    for (int pass = 0; pass < schedule_.passes(); ++pass)
      run_pass(context_, schedule_.begin(pass), crew);
    crew.timed("encode", [&] { send_objects(); });
    Summary& summary = commission_.summary;
    summary.values = std::move(context_.values);
    summary.stages = crew.stages();
    for (const auto& [input, name] : crew.decoders()) summary.inputs.at(input).decoder = name;
    std::ranges::move(context_.warnings, std::back_inserter(summary.warnings));
  }

 private:
  [[nodiscard]] std::vector<Result>& results() const { return commission_.summary.results; }
  [[nodiscard]] Slot output(std::size_t i) const {
    return schedule_.node_of(commission_.plan.outputs[i].slot);
  }

  void add_outliner(const OutlineSource& source) {
    const Slot objects = output(source.objects);
    const Slot labels = context_.graph.shape(objects).type == Type::kMask
                            ? schedule_.derive("label", objects)
                            : objects;
    auto outliner = std::make_unique<Outliner>(context_, labels, commission_.view().placement(),
                                               commission_.frame_of(source));
    outliner_ = outliner.get();
    schedule_.add_reader(std::move(outliner), labels);
  }

  // JPEG 2000, and a level that is halved, take far longer to read than the spool does. Glass that
  // is skipped would be missing from the margins.
  [[nodiscard]] bool is_worth_storing_input() const {
    const Slide::Facts& facts = commission_.pages.front()->facts();
    const bool is_slow =
        facts.decoder == "openslide" || !facts.levels[commission_.view().level()].is_stored;
    return is_slow && commission_.shapes.front().type != Type::kLabels && schedule_.passes() > 2 &&
           !commission_.request.tissue_only &&
           commission_.shapes.front().bytes() < context_.folder.spool().free_bytes() / 4;
  }

  // For what a thread holds of its tile outside a lane: the inputs, a few results, and their runs.
  [[nodiscard]] int reserve_threads() const {
    constexpr std::uint64_t kPixelBytes = 40;
    constexpr int kUsualMargin = 64;
    const std::uint64_t each = kPixelBytes * grid_.area(0).grown(kUsualMargin).pixels();
    const auto threads = std::clamp<std::uint64_t>(
        context_.bounds.tile_bytes / each, 1, std::min(context_.bounds.threads, grid_.count()));
    context_.host.reserve(threads * each);
    return static_cast<int>(threads);
  }

  void skip_glass(Crew& crew) {
    constexpr std::int64_t kOverviewPixels = 2048 * 2048;
    const View& view = commission_.view();
    const View overview = View::fitting(*commission_.pages.front(), commission_.region,
                                        std::min(kOverviewPixels, context_.bounds.piece_pixels));
    std::vector<bool> is_glass =
        find_glass(context_, crew, view, overview,
                   commission_.pixel_sizes_um.front() / view.placement().downsample);
    if (std::ranges::count(is_glass, false) > 0) {
      grid_.skip(std::move(is_glass));
    } else {
      context_.warnings.emplace_back("--tissue-only found no tissue, so nothing was skipped");
    }
  }

  void send_objects() {
    std::set<Slot> placed;
    for (std::size_t i = 0; i < results().size(); ++i) {
      Result& result = results()[i];
      if (result.shape.type == Type::kLabels)
        result.object_count = context_.graph.objects(output(i)).count();
      if (result.shape.type != Type::kTable) continue;
      Table& table = context_.graph[output(i)].table;
      // Two names can stand for one table.
      if (placed.insert(output(i)).second) commission_.view().placement().apply(table);
      send_table(receiver_, result.name, table);
    }
    if (!commission_.outlines || outliner_->is_past_limit()) return;
    const std::optional<std::size_t>& table = commission_.outlines->measurements;
    send_geojson(
        receiver_, outliner_->count(), [&](std::size_t row) { return outliner_->feature(row); },
        table ? &context_.graph[output(*table)].table : nullptr);
  }

  Commission& commission_;
  Receiver& receiver_;
  Grid grid_;
  // With one band, work stays on its caller's thread.
  cpu::Workspace workspace_{{.threads = 1, .kept_bytes = commission_.bounds.tile_bytes / 8}};
  Context context_;
  Schedule schedule_;
  const Outliner* outliner_ = nullptr;
};

}  // namespace

void run_in_tiles(Commission& commission, SpoolFolder& folder, Host& host, Receiver& receiver) {
  TiledRun(commission, folder, host, receiver).run();
}

}  // namespace cytomill::slide

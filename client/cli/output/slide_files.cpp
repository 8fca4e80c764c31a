#include "client/cli/output/slide_files.h"

#include <utility>

#include "client/cli/output/csv.h"
#include "client/cli/output/results.h"
#include "core/app/machine.h"
#include "proto/conversions.h"

namespace cytomill::cli {

SlideFiles::SlideFiles(v1::SlideInfo info, const v1::ProcessRequest& request, ResultsFolder& folder,
                       const InputFile& input)
    : info_(std::move(info)), folder_(folder), input_(input) {
  for (const v1::Image& image : info_.images()) {
    images_.try_emplace(image.name(), image, request, info_.pixel_size_um(),
                        std::bind_front(&SlideFiles::start_file, this));
  }
}

void SlideFiles::add(v1::SlideResponse response) {
  if (response.has_rows()) add_rows(std::move(*response.mutable_rows()));
  if (response.has_geojson()) {
    if (geojson_ == nullptr) geojson_ = &start_file(kOutlinesEnding);
    geojson_->append(response.geojson());
  }
  if (!response.has_tile()) return;
  // Starting a thread takes about as long as writing a small tile.
  constexpr std::int64_t kTaskPixels = 2048 * 2048;
  const v1::Region& region = tiles_.emplace_back(std::move(*response.mutable_tile())).region();
  tile_pixels_ += std::int64_t{region.width()} * region.height();
  if (tile_pixels_ >= kTaskPixels) start_tiles();
}

void SlideFiles::start_tiles() {
  tile_pixels_ = 0;
  start([this, tiles = std::exchange(tiles_, {})] {
    for (const v1::ResultTile& tile : tiles) images_.at(tile.name()).add(tile);
  });
}

void SlideFiles::add_rows(v1::Table rows) {
  Csv& csv = tables_[rows.name()];
  const bool is_first = csv.file == nullptr;
  if (is_first) csv.file = &start_file(result_ending(rows.name(), "csv"));
  for (const v1::Column& column : rows.columns()) {
    if (is_first && !column.classes().empty()) csv.classes.emplace_back(column).clear_cells();
  }
  if (const v1::Column* labels = label_column(rows)) csv.labels.MergeFrom(*labels);
  start([is_first, rows = std::move(rows), file = csv.file, earlier = csv.last_rows]() mutable {
    const std::string text = table_csv(std::exchange(rows, {}), is_first);
    if (earlier.valid()) std::exchange(earlier, {}).get();
    file->append(text);
  });
  csv.last_rows = tasks_.back();
}

// Tasks end in any order, so there are more of them than cores.
void SlideFiles::start(std::function<void()> work) {
  static const std::size_t most = std::size_t{2} * usable_cores();
  await_tasks(most);
  tasks_.emplace_back(std::async(std::launch::async, std::move(work)));
}

void SlideFiles::await_tasks(std::size_t leaving) {
  for (; tasks_.size() > leaving; tasks_.pop_front()) tasks_.front().get();
}

void SlideFiles::finish(v1::ProcessResponse& summary, double start_ms) {
  start_tiles();
  await_tasks(0);
  for (auto& [name, image] : images_) image.finish();
  for (v1::Table& table : *summary.mutable_tables()) {
    Csv& csv = tables_[table.name()];
    *table.add_columns() = std::move(csv.labels);
    for (v1::Column& column : csv.classes) *table.add_columns() = std::move(column);
  }
  folder_.commit(input_, files_, summary, &info_, start_ms);
}

}  // namespace cytomill::cli

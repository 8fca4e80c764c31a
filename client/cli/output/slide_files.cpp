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
  start(nullptr, [this, tiles = std::exchange(tiles_, {})] {
    for (const v1::ResultTile& tile : tiles) images_.at(tile.name()).add(tile);
    return std::string();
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
  start(csv.file, [is_first, rows = std::move(rows)] { return table_csv(rows, is_first); });
}

void SlideFiles::start(PartialFile* file, std::function<std::string()> work) {
  static const std::size_t threads = usable_cores();
  await_tasks(threads);
  tasks_.push_back({std::async(std::launch::async, std::move(work)), file});
}

void SlideFiles::await_tasks(std::size_t leaving) {
  for (; tasks_.size() > leaving; tasks_.pop_front()) {
    const std::string text = tasks_.front().text.get();
    if (tasks_.front().file != nullptr) tasks_.front().file->append(text);
  }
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

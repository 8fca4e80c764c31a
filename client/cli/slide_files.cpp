#include "client/cli/slide_files.h"

#include <thread>
#include <utility>

#include "client/cli/csv.h"
#include "client/cli/results.h"

namespace cytomill::cli {

SlideFiles::SlideFiles(v1::SlideInfo info, const v1::ProcessRequest& request, const OutFolder& out,
                       std::string stem)
    : info_(std::move(info)), out_(out), stem_(std::move(stem)) {
  for (const v1::Image& image : info_.images()) {
    images_.try_emplace(image.name(), image, request, info_.pixel_size_um(), out_, stem_, files_);
  }
}

void SlideFiles::add(v1::SlideResponse response) {
  if (response.has_rows()) add_rows(response.rows());
  if (response.has_geojson()) {
    if (geojson_ == nullptr) geojson_ = &files_.emplace_back(out_.place_for(stem_ + ".geojson"));
    geojson_->append(response.geojson());
  }
  if (response.has_tile()) {
    // One thread cannot compress a pyramid as fast as a server sends its tiles.
    static const std::size_t threads = std::thread::hardware_concurrency();
    await_tiles(threads);
    SlideImage& image = images_.at(response.tile().name());
    tiles_.push_back(
        std::async(std::launch::async,
                   [&image, tile = std::move(*response.mutable_tile())] { image.add(tile); }));
  }
}

void SlideFiles::add_rows(const v1::Table& rows) {
  Csv& csv = tables_[rows.name()];
  const bool is_first = csv.file == nullptr;
  if (is_first)
    csv.file = &files_.emplace_back(out_.place_for(result_file_name(stem_, rows.name(), "csv")));
  csv.file->append(table_csv(rows, is_first));
  if (!rows.columns().empty() && rows.columns(0).name() == "label")
    csv.labels.MergeFrom(rows.columns(0));
}

void SlideFiles::await_tiles(std::size_t leaving) {
  for (; tiles_.size() > leaving; tiles_.pop_front()) tiles_.front().get();
}

void SlideFiles::finish(v1::ProcessResponse& summary, const std::string& fingerprint) {
  await_tiles(0);
  for (auto& [name, image] : images_) image.finish();
  for (v1::Table& table : *summary.mutable_tables())
    *table.add_columns() = std::move(tables_[table.name()].labels);
  const std::filesystem::path report = out_.place_for(stem_ + ".json");
  FileSizes sizes;
  for (PartialFile& file : files_) {
    file.commit();
    sizes[file.destination().filename().string().substr(stem_.size())] =
        std::filesystem::file_size(file.destination());
  }
  write_file(report, report_json(summary, sizes, fingerprint, &info_));
}

}  // namespace cytomill::cli

#include "server/api/wire_slide.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "codec/deflate/labels.h"
#include "codec/raw.h"
#include "core/base/refuse.h"
#include "server/api/wire.h"
#include "server/api/wire_input.h"
#include "server/api/wire_spatial.h"

namespace cytomill {
namespace {

Rect region_from_wire(const v1::Region& region) {
  if (std::min(region.x(), region.y()) < 0 || std::min(region.width(), region.height()) < 1 ||
      std::max({region.x(), region.y(), region.width(), region.height()}) > kMaxSide) {
    refuse("the region of {}x{} at ({}, {}) does not lie inside any slide", region.width(),
           region.height(), region.x(), region.y());
  }
  return Rect{0, 0, region.width(), region.height()}.moved(region.x(), region.y());
}

void fill_region(const Rect& area, v1::Region& region) {
  region.set_x(area.left);
  region.set_y(area.top);
  region.set_width(area.width());
  region.set_height(area.height());
}

void check_file_sizes(const v1::SlideJob& job) {
  if (job.file_bytes() == 0) refuse("the file is empty, or file_bytes is not set");
  if (job.file_sizes().empty()) return;
  check_file_count(job.file_sizes_size());
  std::uint64_t left = job.file_bytes();
  for (int i = 0; i < job.file_sizes_size(); ++i) {
    if (job.file_sizes(i) == 0)
      refuse("file_sizes: file {} of {} is empty", i + 1, job.file_sizes_size());
    if (job.file_sizes(i) > left)
      refuse("file_sizes add up to more than file_bytes, {}", job.file_bytes());
    left -= job.file_sizes(i);
  }
  if (left > 0) refuse("file_sizes add up to less than file_bytes, {}", job.file_bytes());
}

std::vector<int> uploaded_files(const v1::Files& files, const v1::SlideJob& job) {
  const int count = std::max(job.file_sizes_size(), 1);
  check_file_count(files.uploaded_size());
  std::vector<int> places;
  for (const std::uint32_t place : files.uploaded()) {
    places.push_back(
        static_cast<int>(std::min<std::uint32_t>(place, std::numeric_limits<int>::max())));
    check_place(places.back(), count, "file", "the upload");
  }
  return places;
}

// `earlier` has the inputs before this one, and `names` has their names first.
slide::Request::Input input_from_wire(const v1::Input& input, const v1::SlideJob& job,
                                      std::span<const slide::Request::Input> earlier,
                                      std::span<const std::string> names) {
  if (input.has_encoded() || input.has_raw() || !input.files().encoded().empty())
    refuse("a slide's bytes come in chunks, not in its inputs");
  slide::Request::Input checked;
  if (input.has_files()) {
    checked.files = uploaded_files(input.files(), job);
  } else if (input.has_file_of() || !earlier.empty()) {
    checked.files = earlier[earlier_input(input.file_of(), names.first(earlier.size()))].files;
  }
  check_pixel_size(input);
  checked.choice = plane_choice_of(input);
  checked.pixel_size_um = input.pixel_size_um();
  checked.nan_value = nan_value_of(input);
  return checked;
}

template <class Message>
void add_images(std::span<const slide::Result> results, Message& message) {
  for (const slide::Result& result : results) {
    if (result.shape.type == Type::kTable) continue;
    v1::Image& image = *message.add_images();
    describe_pixels(result.name, result.shape, image);
    image.set_object_count(result.object_count);
  }
}

}  // namespace

slide::Request make_slide_request(const v1::SlideJob& job, const Config& config) {
  slide::Request request{.program = compile_request(job.request(), config),
                         .geojson = job.request().geojson(),
                         .level = job.level(),
                         .tissue_only = job.tissue_only()};
  const std::span<const std::string> names = request.program.inputs;
  request.inputs.resize(names.size());
  for (int i = 0; i < job.request().inputs_size(); ++i) {
    request.inputs[i] =
        in_context([&] { return names[i]; },
                   [&] {
                     return input_from_wire(job.request().inputs(i), job,
                                            std::span(request.inputs).first(i), names);
                   });
  }
  if (job.level() < 0) refuse("level must be 0 or more, not {}", job.level());
  if (job.has_fit_pixels()) {
    request.fit_pixels =
        std::min<std::uint64_t>(job.fit_pixels(), std::numeric_limits<std::int64_t>::max());
  }
  if (job.has_region()) request.region = region_from_wire(job.region());
  if (job.has_tile()) request.tile = job.tile();
  if (job.tile() != 0 && (job.tile() < slide::kLeastTile || job.tile() > slide::kMostTile)) {
    refuse("tile must be 0, or from {} to {}, not {}", slide::kLeastTile, slide::kMostTile,
           job.tile());
  }
  if (job.has_overlap()) request.overlap = job.overlap();
  if (job.overlap() < 0 || job.overlap() > slide::kMostOverlap) {
    refuse("overlap must be from 0 to {}, not {}", slide::kMostOverlap, job.overlap());
  }
  check_file_sizes(job);
  request.spatial = spatial_request_of(job.request());
  return request;
}

void WireSink::begin(const slide::SlideInfo& slide_info) {
  v1::SlideResponse response;
  v1::SlideInfo& info = *response.mutable_info();
  info.set_format(slide_info.format);
  for (const slide::Level& level : slide_info.levels) {
    v1::SlideLevel& message = *info.add_levels();
    message.set_width(level.shape.width);
    message.set_height(level.shape.height);
    message.set_downsample(level.downsample);
    message.set_stored(level.is_stored);
  }
  info.set_level(slide_info.level);
  fill_region(slide_info.area, *info.mutable_region());
  info.set_pixel_size_um(slide_info.pixel_size_um);
  info.set_tile(slide_info.tile);
  info.set_overlap(slide_info.overlap);
  add_images(slide_info.results, info);
  send_(response);
}

void WireSink::progress(const slide::Progress& progress) {
  v1::SlideResponse response;
  response.mutable_progress()->set_pass_number(progress.pass);
  response.mutable_progress()->set_pass_count(progress.passes);
  response.mutable_progress()->set_fraction(progress.fraction);
  send_(response);
}

void WireSink::tile(const std::string& name, Point corner, const Image& pixels) {
  send_tile(name, Rect::of(pixels.shape(), corner), deflate_raw(pixels));
}

void WireSink::labels(const std::string& name, const Rect& area, std::span<const Run> runs) {
  send_tile(name, area, deflate_labels(runs, area));
}

void WireSink::send_tile(const std::string& name, const Rect& area, std::string deflated) {
  v1::SlideResponse response;
  v1::ResultTile& tile = *response.mutable_tile();
  tile.set_name(name);
  fill_region(area, *tile.mutable_region());
  tile.set_data(std::move(deflated));
  send_(response);
}

void WireSink::rows(const std::string& name, const Table& rows) {
  v1::SlideResponse response;
  fill_table(name, rows, *response.mutable_rows());
  send_(response);
}

void WireSink::geojson(std::string_view text) {
  v1::SlideResponse response;
  response.set_geojson(std::string(text));
  send_(response);
}

void fill_summary(const slide::Summary& summary, std::string_view backend,
                  v1::ProcessResponse& response) {
  JobResult result;
  result.backend = backend;
  for (const auto& [name, decoder, source, axes] : summary.inputs) {
    result.inputs.push_back(
        {name, source.shape, decoder, source.page, source.pages, source.pixel_size_um, axes});
  }
  result.values = summary.values;
  result.output_numbers = summary.output_numbers;
  result.stages = summary.stages;
  result.warnings = summary.warnings;
  result.models = summary.models;
  fill_response(std::move(result), response);
  add_images(summary.results, response);
  for (const slide::Result& table : summary.results) {
    if (table.shape.type == Type::kTable) response.add_tables()->set_name(table.name);
  }
}

}  // namespace cytomill

#include "client/cli/results.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "client/cli/csv.h"
#include "client/cli/summary.h"
#include "core/text.h"

namespace cytomill::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class Message>
Json shape_json(const Message& image) {
  return {{"width", image.width()},
          {"height", image.height()},
          {"channels", image.channels()},
          {"type", type_name(image.type())}};
}

Json quality_json(const v1::Quality& quality) {
  return {{"blank", quality.blank()},
          {"blur_px", quality.blank() ? Json() : Json(quality.blur_px())}};
}

Json slide_json(const v1::SlideInfo& info) {
  Json levels = Json::array();
  for (const v1::SlideLevel& level : info.levels()) {
    levels.push_back({{"width", level.width()},
                      {"height", level.height()},
                      {"downsample", level.downsample()},
                      {"stored", level.stored()}});
  }
  const v1::Region& region = info.region();
  return {{"format", info.format()},
          {"levels", levels},
          {"level", info.level()},
          {"region",
           {{"x", region.x()},
            {"y", region.y()},
            {"width", region.width()},
            {"height", region.height()}}},
          {"tile", info.tile()},
          {"overlap", info.overlap()}};
}

}  // namespace

std::string report_json(const v1::ProcessResponse& response, const FileSizes& files,
                        const std::string& fingerprint, const v1::SlideInfo* slide) {
  const v1::InputInfo& input = response.inputs().at(0);
  Json stages = Json::array();
  for (const v1::Stage& stage : response.stages()) {
    stages.push_back({{"name", stage.name()}, {"ms", std::round(stage.ms() * 1e4) / 1e4}});
  }
  Json results = Json::object();
  for (const v1::Image& image : response.images()) results[image.name()] = shape_json(image);
  const std::optional<std::int64_t> objects = count_objects(response);
  const Json report = {
      {"image", shape_json(input)},
      {"page", input.page()},
      {"pages", input.pages()},
      {"pixel_size_um", input.pixel_size_um() > 0 ? Json(input.pixel_size_um()) : Json()},
      {"slide", slide != nullptr ? slide_json(*slide) : Json()},
      {"decoder", input.decoder()},
      {"backend", response.backend()},
      {"results", results},
      {"objects", objects ? Json(*objects) : Json()},
      {"values", std::map<std::string, double>(response.values().begin(), response.values().end())},
      {"quality", response.has_quality() ? quality_json(response.quality()) : Json()},
      {"stages", stages},
      {"warnings",
       std::vector<std::string>(response.warnings().begin(), response.warnings().end())},
      {"files", files},
      {"fingerprint", fingerprint},
  };
  return report.dump(2) + '\n';
}

const char* extension_of(v1::Encoding encoding) {
  switch (encoding) {
    case v1::ENCODING_PNG: return "png";
    case v1::ENCODING_TIFF: return "tif";
    case v1::ENCODING_JPEG: return "jpg";
    default: return "raw";
  }
}

std::string result_file_name(const std::string& stem, const std::string& result,
                             const char* extension) {
  if (result.find('/') != std::string::npos) {
    throw std::runtime_error("the server named a result " + quote(result));
  }
  return fmt::format("{}.{}.{}", stem, result, extension);
}

std::vector<ResultFile> result_files(const std::string& stem, v1::ProcessResponse& response,
                                     const std::string& fingerprint) {
  std::vector<ResultFile> files;
  for (v1::Image& image : *response.mutable_images()) {
    files.push_back({result_file_name(stem, image.name(), extension_of(image.encoding())),
                     std::move(*image.mutable_data())});
  }
  for (const v1::Table& table : response.tables()) {
    files.push_back({result_file_name(stem, table.name(), "csv"), table_csv(table)});
  }
  if (!response.geojson().empty()) {
    files.push_back({stem + ".geojson", std::move(*response.mutable_geojson())});
  }
  FileSizes sizes;
  for (const ResultFile& file : files) sizes[file.name.substr(stem.size())] = file.contents.size();
  files.push_back({stem + ".json", report_json(response, sizes, fingerprint)});
  return files;
}

std::string type_name(v1::PixelType type) {
  const std::string name = lowercase(v1::PixelType_Name(type));
  return name.substr(name.rfind('_') + 1);
}

}  // namespace cytomill::cli

#include "client/cli/output/report.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>
#include <stdexcept>
#include <utility>

#include "client/cli/output/results.h"
#include "core/base/text.h"

namespace cytomill::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 2;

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

Json pipeline_json(const v1::Pipeline& pipeline, const v1::RecipeInfo& checked) {
  Json parameters = Json::object();
  for (const v1::RecipeParameter& parameter : checked.parameters()) {
    parameters[parameter.name()] = parameter.default_value();
    for (const auto& [name, value] : pipeline.parameters()) {
      if (lowercase(name) == lowercase(parameter.name())) parameters[parameter.name()] = value;
    }
  }
  return {{"recipe", pipeline.has_recipe() ? Json(checked.name()) : Json()},
          {"text", checked.text()},
          {"parameters", parameters}};
}

Json message_json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions style;
  style.preserve_proto_field_names = true;
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(message, &text, style).ok()) {
    throw std::runtime_error("the request cannot be written as JSON");
  }
  // This kind of object sorts its keys, and protobuf's maps have no order.
  return nlohmann::json::parse(text);
}

Json options_json(v1::SlideJob job) {
  job.mutable_request()->clear_pipeline();
  job.mutable_request()->clear_backend();
  Json options = message_json(job.request());
  job.clear_request();
  options.update(message_json(job));
  return options;
}

std::size_t hash_of_pipeline(const Json& report) {
  if (!report.contains("pipeline")) return 0;
  return std::hash<std::string>()(report.at("pipeline").at("text").get_ref<const std::string&>());
}

// The Python client's reports in format 1 have no `objects`, `files` or `fingerprint`.
RequestRecord record_of(Json json) {
  RequestRecord record{.files = json.value("files", FileSizes()),
                       .fingerprint = json.value("fingerprint", ""),
                       .pipeline_hash = hash_of_pipeline(json),
                       .row = {.file = "", .stem = "", .status = "ok"},
                       .json = nullptr};
  // A listed file may be removed, so no name that a result cannot have is believed.
  std::erase_if(record.files, [](const auto& file) { return !is_result_ending(file.first); });
  SummaryRow& row = record.row;
  if (const Json objects = json.value("objects", Json()); !objects.is_null())
    row.objects = objects.get<std::int64_t>();
  for (const Json& warning : json.at("warnings")) row.add_warning(warning.get<std::string>());
  const Json& image = json.at("image");
  KindOfImage kind{image.at("width"), image.at("height"), image.at("channels"), image.at("type")};
  if (const Json& quality = json.at("quality"); !quality.is_null()) {
    row.set_quality(quality.value("blank", false)
                        ? std::nullopt
                        : std::optional(quality.at("blur_px").get<double>()),
                    std::move(kind));
  }
  record.json = std::make_shared<const Json>(std::move(json));
  return record;
}

// Other JSON files may be huge, and are turned down without being parsed.
bool may_be_report(const std::filesystem::path& file) {
  constexpr std::uintmax_t kMostBytes = 16 << 20;
  std::error_code missing;
  return std::filesystem::file_size(file, missing) <= kMostBytes && !missing;
}

}  // namespace

Method::Method(const v1::SlideJob& job, const v1::DescribeResponse& offer)
    : json_(std::make_shared<const Json>(
          Json{{"version", offer.version()},
               {"pipeline", pipeline_json(job.request().pipeline(), offer.checked())},
               {"options", options_json(job)}})) {}

std::size_t Method::pipeline_hash() const {
  return hash_of_pipeline(*json_);
}

RequestRecord Method::record(const Origin& origin, const std::string& fingerprint,
                             const v1::ProcessResponse& response, const v1::SlideInfo* slide,
                             const FileSizes& files) const {
  const v1::InputInfo& input = response.inputs().at(0);
  Json stages = Json::array();
  for (const v1::Stage& stage : response.stages()) {
    stages.push_back({{"name", stage.name()}, {"ms", std::round(stage.ms() * 1e4) / 1e4}});
  }
  Json results = Json::object();
  for (const v1::Image& image : response.images()) results[image.name()] = shape_json(image);
  Json models = Json::object();
  for (const v1::ModelInfo& model : response.models()) models[model.name()] = model.sha256();
  const std::optional<std::int64_t> objects = count_objects(response);
  Json report = {
      {"image", shape_json(input)},
      {"page", input.page()},
      {"pages", input.pages()},
      {"pixel_size_um", input.pixel_size_um() > 0 ? Json(input.pixel_size_um()) : Json()},
      {"slide", slide != nullptr ? slide_json(*slide) : Json()},
      {"decoder", input.decoder()},
      {"backend", response.backend()},
      {"models", models},
      {"results", results},
      {"objects", objects ? Json(*objects) : Json()},
      {"values", std::map<std::string, double>(response.values().begin(), response.values().end())},
      {"quality", response.has_quality() ? quality_json(response.quality()) : Json()},
      {"stages", stages},
      {"warnings",
       std::vector<std::string>(response.warnings().begin(), response.warnings().end())},
      {"files", files},
      {"fingerprint", fingerprint},
      {"format", kFormat},
      {"input", origin.path},
      {"source", {{"named", origin.named}, {"id", origin.id}, {"stamp", origin.stamp}}},
  };
  report.update(*json_);
  return record_of(std::move(report));
}

std::optional<Report> Report::read(const std::filesystem::path& file) {
  constexpr int kDeepest = 16;
  if (!may_be_report(file)) return std::nullopt;
  try {
    const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= kDeepest; };
    Json json = Json::parse(std::ifstream(file), is_shallow);
    if (!json.contains("stages") || !json.contains("decoder") || json.value("format", 1) > kFormat)
      return std::nullopt;
    Report report{.origin = {}, .requests = {}, .is_format_1 = !json.contains("format")};
    if (!report.is_format_1) {
      const Json& source = json.at("source");
      report.origin = {json.at("input").is_null() ? "" : json.at("input"), source.at("named"),
                       source.at("id"), source.at("stamp")};
      report.has_chosen_stem = source.value("chosen_stem", false);
    }
    Json earlier = json.value("earlier", Json::array());
    json.erase("earlier");
    report.requests.push_back(record_of(std::move(json)));
    for (Json& request : earlier) report.requests.push_back(record_of(std::move(request)));
    return report;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

bool Report::lists(const std::string& ending) const {
  return std::ranges::any_of(
      requests, [&](const RequestRecord& request) { return request.files.contains(ending); });
}

std::string Report::text() const {
  Json json = *requests.front().json;
  Json& earlier = json["earlier"] = Json::array();
  for (const RequestRecord& request : requests | std::views::drop(1))
    earlier.push_back(*request.json);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace cytomill::cli

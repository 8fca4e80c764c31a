#include "client/cli/output/report.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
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

Json options_json(v1::SlideJob job, const std::optional<std::string>& annotations_file) {
  job.mutable_request()->clear_pipeline();
  job.mutable_request()->clear_backend();
  const std::size_t annotation_bytes = job.request().within().size();
  job.mutable_request()->clear_within();
  Json options = message_json(job.request());
  if (annotation_bytes > 0) options["within"] = {{"bytes", annotation_bytes}};
  if (annotation_bytes > 0 && annotations_file) {
    // A pipe has no lasting path.
    std::error_code is_pipe;
    const auto path = std::filesystem::canonical(*annotations_file, is_pipe);
    if (!is_pipe) options["within"]["file"] = path.string();
  }
  job.clear_request();
  options.update(message_json(job));
  return options;
}

std::size_t hash_of_pipeline(const Json& report) {
  if (!report.contains("pipeline")) return 0;
  return std::hash<std::string>()(report.at("pipeline").at("text").get_ref<const std::string&>());
}

// Fields whose tables differ in this are not alike.
std::size_t hash_of_method(const Json& report) {
  if (!report.contains("pipeline") || !report.contains("options")) return 0;
  // This kind of object sorts its keys.
  const nlohmann::json method = {report.at("pipeline").at("text"),
                                 report.at("pipeline").value("parameters", Json()),
                                 report.at("options").value("inputs", Json())};
  return std::hash<nlohmann::json>()(method);
}

std::string text_of(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

// Opens an object's text for further keys.
void reopen(std::string& object) {
  object.replace(object.size() - 2, 2, ",");
}

Json inputs_json(const FieldParts& parts) {
  Json inputs = Json::array();
  for (const FieldInput& input : parts.inputs) {
    Json& json = inputs.emplace_back(Json{{"name", input.name}, {"files", Json::array()}});
    for (const FieldFile& file : input.files) json["files"].push_back(file.path);
    for (const auto& [axis, text] : input.choices) json[axis] = text;
  }
  return inputs;
}

// Adds the keys that a report has only if there is something to put in them.
void add_optional_keys(Json& report, const v1::ProcessResponse& response, const FieldParts* parts) {
  for (const v1::OutputValue& value : response.output_values())
    report["output_values"][value.name()] = value.number();
  for (const v1::Table& table : response.tables()) {
    for (const v1::Column& column : table.columns()) {
      for (const v1::ObjectClass& each : column.classes())
        report["classes"][table.name()][column.name()].push_back(each.name());
    }
  }
  if (parts == nullptr) return;
  for (const auto& [name, text] : parts->columns) report["columns"][name] = text;
  report["inputs"] = inputs_json(*parts);
}

// The object of that name, or an empty one.
const Json::object_t& object_in(const Json& json, const char* key) {
  static const Json::object_t none;
  const auto found = json.find(key);
  return found != json.end() && found->is_object() ? found->get_ref<const Json::object_t&>() : none;
}

void read_optional_keys(const Json& json, RequestRecord& record, std::size_t method_hash) {
  constexpr std::string_view kCsv = ".csv";
  SummaryRow& row = record.row;
  for (const auto& [name, text] : object_in(json, "columns"))
    row.columns.emplace_back(name, text.is_string() ? text.get<std::string>() : text.dump());
  for (const auto& [name, number] : object_in(json, "output_values")) {
    // JSON has no infinity either, so a resumed run could not tell it from none.
    const double value = number.is_number() ? number.get<double>() : NAN;
    row.values.emplace_back(name, std::isfinite(value) ? value : NAN);
  }
  const Json::object_t& classes = object_in(json, "classes");
  for (const auto& [ending, bytes] : record.files) {
    if (!ending.ends_with(kCsv)) continue;
    TableFile& table = row.tables.emplace_back(
        TableFile{ending.substr(1, ending.size() - 1 - kCsv.size()), bytes, method_hash});
    if (const auto found = classes.find(table.name); found != classes.end())
      table.classes = std::make_shared<const ClassNames>(found->second.get<ClassNames>());
  }
}

// The Python client's reports in format 1 have no `objects`, `files` or `fingerprint`.
RequestRecord record_of(const Json& json, std::size_t pipeline_hash, std::size_t method_hash) {
  RequestRecord record{.files = json.value("files", FileSizes()),
                       .fingerprint = json.value("fingerprint", ""),
                       .pipeline_hash = pipeline_hash,
                       .row = {.file = "", .stem = "", .status = "ok"},
                       .json = ""};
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
  read_optional_keys(json, record, method_hash);
  return record;
}

// Other JSON files may be huge, and are turned down without being parsed.
bool may_be_report(const std::filesystem::path& file) {
  constexpr std::uintmax_t kMostBytes = 16 << 20;
  std::error_code missing;
  return std::filesystem::file_size(file, missing) <= kMostBytes && !missing;
}

}  // namespace

Method::Method(const v1::SlideJob& job, const v1::DescribeResponse& offer,
               const std::optional<std::string>& annotations_file) {
  const Json json = {{"version", offer.version()},
                     {"pipeline", pipeline_json(job.request().pipeline(), offer.checked())},
                     {"options", options_json(job, annotations_file)}};
  json_ = text_of(json);
  pipeline_hash_ = hash_of_pipeline(json);
  // Numbers are hashed as they will be read back.
  method_hash_ = hash_of_method(Json::parse(json_));
}

RequestRecord Method::record(const InputFile& input, const v1::ProcessResponse& response,
                             const v1::SlideInfo* slide, const FileSizes& files) const {
  constexpr std::size_t kMostKeys = 24;
  const v1::InputInfo& image = response.inputs().at(0);
  // An ordered object copies all its values whenever it grows.
  Json report = Json::object();
  report.get_ref<Json::object_t&>().reserve(kMostKeys);
  report["image"] = shape_json(image);
  report["page"] = image.page();
  report["pages"] = image.pages();
  report["pixel_size_um"] = image.pixel_size_um() > 0 ? Json(image.pixel_size_um()) : Json();
  report["slide"] = slide != nullptr ? slide_json(*slide) : Json();
  report["decoder"] = image.decoder();
  report["backend"] = response.backend();
  Json& models = report["models"] = Json::object();
  for (const v1::ModelInfo& model : response.models()) models[model.name()] = model.sha256();
  Json& results = report["results"] = Json::object();
  for (const v1::Image& result : response.images()) results[result.name()] = shape_json(result);
  const std::optional<std::int64_t> objects = count_objects(response);
  report["objects"] = objects ? Json(*objects) : Json();
  report["values"] =
      std::map<std::string, double>(response.values().begin(), response.values().end());
  add_optional_keys(report, response, input.parts.get());
  report["quality"] = response.has_quality() ? quality_json(response.quality()) : Json();
  Json& stages = report["stages"] = Json::array();
  for (const v1::Stage& stage : response.stages()) {
    auto& keys = stages.emplace_back(Json::object()).get_ref<Json::object_t&>();
    keys.reserve(2);
    keys.emplace("name", stage.name());
    keys.emplace("ms", std::round(stage.ms() * 1e4) / 1e4);
  }
  report["warnings"] =
      std::vector<std::string>(response.warnings().begin(), response.warnings().end());
  report["files"] = files;
  report["fingerprint"] = input.fingerprint;
  report["format"] = kFormat;
  const Origin& origin = input.origin;
  report["input"] = origin.path;
  report["source"] = {{"named", origin.named}, {"id", origin.id}, {"stamp", origin.stamp}};
  RequestRecord record = record_of(report, pipeline_hash_, method_hash_);
  record.json = text_of(report);
  reopen(record.json);
  record.json.append(json_, 1);
  return record;
}

std::optional<Report> Report::read(const std::filesystem::path& file, bool keeps_json) {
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
    const auto add = [&](const Json& request) {
      report.requests.push_back(
          record_of(request, hash_of_pipeline(request), hash_of_method(request)));
      if (keeps_json) report.requests.back().json = text_of(request);
    };
    add(json);
    for (const Json& request : earlier) add(request);
    return report;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

bool Report::lists(const std::string& ending) const {
  return std::ranges::any_of(
      requests, [&](const RequestRecord& request) { return request.files.contains(ending); });
}

SummaryRow Report::row_of(const RequestRecord& request) const {
  SummaryRow row = request.row;
  for (const RequestRecord& other : requests) {
    if (&other != &request) std::ranges::copy(other.row.tables, std::back_inserter(row.tables));
  }
  return row;
}

// It joins the requests' texts, because parsing and printing them again would cost every field.
std::string Report::text() const {
  std::string text = requests.front().json;
  reopen(text);
  text += "\n  \"earlier\": [";
  for (const RequestRecord& request : requests | std::views::drop(1)) {
    for (const char c : '\n' + request.json) (text += c) += c == '\n' ? "    " : "";
    text += &request == &requests.back() ? "\n  " : ",";
  }
  return text += "]\n}\n";
}

}  // namespace cytomill::cli

#include "client/cli/results.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/text.h"

namespace cytomill::cli {
namespace {

using Json = nlohmann::ordered_json;

// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
std::string csv_text(std::string_view text) {
  const bool like_formula = text.find_first_of("=+-@\t\r") == 0;
  std::string cell = like_formula ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return text.find_first_of(",;\t\"\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

int row_count(const v1::Table& table) {
  if (table.columns().empty()) return 0;
  return table.columns(0).integers().values_size() + table.columns(0).numbers().values_size();
}

// Numbers get the fewest digits that read back exactly.
std::string table_csv(const v1::Table& table) {
  std::string csv;
  const auto add_line = [&](const auto& cell_of) {
    for (const v1::Column& column : table.columns()) csv += cell_of(column) + ',';
    if (!csv.empty()) csv.back() = '\n';
  };
  add_line([](const v1::Column& column) { return csv_text(column.name()); });
  for (int row = 0; row < row_count(table); ++row) {
    add_line([row](const v1::Column& column) {
      return column.has_integers() ? std::to_string(column.integers().values().at(row))
                                   : fmt::format("{}", column.numbers().values().at(row));
    });
  }
  return csv;
}

template <class Message>
Json shape_json(const Message& image) {
  return {{"width", image.width()},
          {"height", image.height()},
          {"channels", image.channels()},
          {"type", type_name(image.type())}};
}

std::string report_json(const v1::ProcessResponse& response) {
  const v1::InputInfo& input = response.inputs().at(0);
  Json stages = Json::array();
  for (const v1::Stage& stage : response.stages()) {
    stages.push_back({{"name", stage.name()}, {"ms", std::round(stage.ms() * 1e4) / 1e4}});
  }
  Json results = Json::object();
  for (const v1::Image& image : response.images()) results[image.name()] = shape_json(image);
  const Json report = {
      {"image", shape_json(input)},
      {"page", input.page()},
      {"pages", input.pages()},
      {"pixel_size_um", input.pixel_size_um() > 0 ? Json(input.pixel_size_um()) : Json()},
      {"decoder", input.decoder()},
      {"backend", response.backend()},
      {"results", results},
      {"values", std::map<std::string, double>(response.values().begin(), response.values().end())},
      {"stages", stages},
      {"warnings",
       std::vector<std::string>(response.warnings().begin(), response.warnings().end())},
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

std::string file_name(const std::string& stem, const std::string& result, const char* extension) {
  if (result.find('/') != std::string::npos) {
    throw std::runtime_error("the server named a result " + quote(result));
  }
  return fmt::format("{}.{}.{}", stem, result, extension);
}

}  // namespace

std::vector<ResultFile> result_files(const std::string& stem, v1::ProcessResponse response) {
  std::vector<ResultFile> files;
  for (v1::Image& image : *response.mutable_images()) {
    files.push_back({file_name(stem, image.name(), extension_of(image.encoding())),
                     std::move(*image.mutable_data())});
  }
  for (const v1::Table& table : response.tables()) {
    files.push_back({file_name(stem, table.name(), "csv"), table_csv(table)});
  }
  files.push_back({stem + ".json", report_json(response)});
  return files;
}

std::optional<int> count_objects(const v1::ProcessResponse& response) {
  for (const v1::Table& table : response.tables()) {
    if (table.name() == "objects") return row_count(table);
  }
  return std::nullopt;
}

std::string summary_csv(const std::vector<SummaryRow>& rows) {
  std::string csv = "file,stem,status,objects,ms,message\n";
  for (const SummaryRow& row : rows) {
    csv +=
        fmt::format("{},{},{},{},{:.3f},{}\n", csv_text(row.file), csv_text(row.stem), row.status,
                    row.objects ? std::to_string(*row.objects) : "", row.ms, csv_text(row.message));
  }
  return csv;
}

std::string type_name(v1::PixelType type) {
  const std::string name = lowercase(v1::PixelType_Name(type));
  return name.substr(name.rfind('_') + 1);
}

}  // namespace cytomill::cli

#include "client/cli/output/results.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "client/cli/output/csv.h"
#include "codec/codec.h"
#include "core/base/text.h"
#include "proto/conversions.h"

namespace cytomill::cli {

std::vector<ResultFile> result_files(v1::ProcessResponse& response) {
  std::vector<ResultFile> files;
  for (v1::Image& image : *response.mutable_images()) {
    files.push_back({result_ending(image.name(), extension_of(image.encoding())),
                     std::move(*image.mutable_data())});
  }
  for (const v1::Table& table : response.tables()) {
    files.push_back({result_ending(table.name(), "csv"), table_csv(table)});
  }
  if (!response.geojson().empty())
    files.push_back({kOutlinesEnding, std::move(*response.mutable_geojson())});
  return files;
}

std::string result_ending(const std::string& result, const char* extension) {
  std::string ending = fmt::format(".{}.{}", result, extension);
  if (!is_result_ending(ending))
    throw std::runtime_error("the server named a result " + quote(result));
  return ending;
}

bool is_result_ending(const std::string& ending) {
  constexpr std::array<std::string_view, 6> kExtensions = {"csv", "jpg", "png",
                                                           "raw", "tif", kOverviewExtension};
  if (ending == kOutlinesEnding) return true;
  const std::size_t dot = ending.find_first_of(std::string_view("./\0", 3), 1);
  return ending.starts_with('.') && dot != std::string::npos && dot > 1 && ending[dot] == '.' &&
         std::ranges::count(kExtensions, std::string_view(ending).substr(dot + 1)) > 0;
}

std::string result_of_ending(const std::string& ending) {
  const std::size_t dot = ending.find('.', 1);
  return dot == std::string::npos ? ending : lowercase(ending.substr(1, dot - 1));
}

ExpectedEndings::ExpectedEndings(const v1::ProcessRequest& request,
                                 const v1::DescribeResponse& offer) {
  if (request.geojson()) of_any_input.insert(kOutlinesEnding);
  for (const v1::OutputInfo& output : offer.outputs()) {
    const auto add = [&](std::set<std::string>& endings, const char* extension) {
      endings.insert(result_ending(output.name(), extension));
    };
    if (output.is_table()) add(of_any_input, "csv");
    for (const int type : output.types()) {
      add(of_any_input,
          extension_of(encoding_of(output.name(), static_cast<v1::PixelType>(type), request)));
      add(of_slides, "tif");
      add(of_slides, kOverviewExtension);
    }
  }
}

v1::Encoding encoding_of(const std::string& result, v1::PixelType type,
                         const v1::ProcessRequest& request) {
  v1::Encoding chosen = request.encoding();
  for (const auto& [output, encoding] : request.encodings()) {
    if (lowercase(output) == lowercase(result)) chosen = encoding;
  }
  if (chosen != v1::ENCODING_UNSPECIFIED) return chosen;
  return default_format(type_from_wire(type)) == Format::kPng ? v1::ENCODING_PNG
                                                              : v1::ENCODING_TIFF;
}

const char* extension_of(v1::Encoding encoding) {
  switch (encoding) {
    case v1::ENCODING_PNG: return "png";
    case v1::ENCODING_TIFF: return "tif";
    case v1::ENCODING_JPEG: return "jpg";
    default: return "raw";
  }
}

Type type_from_wire(v1::PixelType type) {
  if (const std::optional<Type> known = from_wire(type)) return *known;
  throw std::runtime_error("the server sent a result of a type that is not known");
}

std::string type_name(v1::PixelType type) {
  const std::string name = lowercase(v1::PixelType_Name(type));
  return name.substr(name.rfind('_') + 1);
}

}  // namespace cytomill::cli

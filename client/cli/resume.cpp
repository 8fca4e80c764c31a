#include "client/cli/resume.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <cstdint>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace cytomill::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// FNV-1a. std::hash may change from one build to the next.
std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001B3;
  return fmt::format("{:016x}", hash);
}

SummaryRow row_of(const InputFile& input, const Json& report) {
  SummaryRow row{input.path.string(), input.stem, "ok"};
  if (!report.at("objects").is_null()) row.objects = report.at("objects").get<std::int64_t>();
  for (const Json& warning : report.at("warnings")) row.add_warning(warning.get<std::string>());
  if (const Json& quality = report.at("quality"); !quality.is_null()) {
    const Json& image = report.at("image");
    row.set_quality(
        quality.at("blank") ? std::nullopt : std::optional(quality.at("blur_px").get<double>()),
        {image.at("width"), image.at("height"), image.at("channels"), image.at("type")});
  }
  return row;
}

}  // namespace

std::string fingerprint_of(v1::ProcessRequest request) {
  request.clear_backend();
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coder(&stream);
    coder.SetSerializationDeterministic(true);
    if (!request.SerializeToCodedStream(&coder))
      throw std::length_error("the request is too large");
  }
  return digest(bytes);
}

std::string fingerprint_of(const InputFile& input, const std::string& request_fingerprint) {
  if (input.size == 0) return "";
  return digest(fmt::format("{} {} {} {}", request_fingerprint, input.size,
                            fs::last_write_time(input.path).time_since_epoch().count(),
                            fs::absolute(input.path).lexically_normal().string()));
}

std::optional<SummaryRow> earlier_row(const InputFile& input, const fs::path& out,
                                      const std::string& fingerprint) {
  try {
    const Json report = Json::parse(std::ifstream(out / (input.stem + ".json")));
    if (fingerprint.empty() || report.at("fingerprint") != fingerprint) return std::nullopt;
    for (const auto& [ending, bytes] : report.at("files").items()) {
      std::error_code missing;
      if (fs::file_size(out / (input.stem + ending), missing) != bytes.get<std::uintmax_t>() ||
          missing) {
        return std::nullopt;
      }
    }
    return row_of(input, report);
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace cytomill::cli

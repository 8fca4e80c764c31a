#pragma once

// The files that `cytomill run` writes for an input. docs/command-line.md gives their formats.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

struct ResultFile {
  std::string name;
  std::string contents;
};

// By the endings of their names, because a stem need not be UTF-8.
using FileSizes = std::map<std::string, std::uintmax_t>;

// STEM.json.
std::string report_json(const v1::ProcessResponse& response, const FileSizes& files,
                        const std::string& fingerprint, const v1::SlideInfo* slide = nullptr);

const char* extension_of(v1::Encoding encoding);
// STEM.RESULT.EXTENSION.
std::string result_file_name(const std::string& stem, const std::string& result,
                             const char* extension);

// STEM.json comes last, so that once it is written, it shows that the others are. The images'
// bytes and the GeoJSON are moved out of the response.
std::vector<ResultFile> result_files(const std::string& stem, v1::ProcessResponse& response,
                                     const std::string& fingerprint = "");

// As the docs and pipelines spell it: "u8", "mask".
std::string type_name(v1::PixelType type);

}  // namespace cytomill::cli

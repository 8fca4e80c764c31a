#pragma once

// The files that `cytomill run` writes. docs/command-line.md gives their formats.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

struct ResultFile {
  std::string name;
  std::string contents;
};

// STEM.json comes last, so that once it is written, it shows that the others are.
std::vector<ResultFile> result_files(const std::string& stem, v1::ProcessResponse response);

struct SummaryRow {
  std::string file;
  std::string stem;
  std::string status;          // "ok" or "error".
  std::optional<int> objects;  // The rows of the table called `objects`, if there is one.
  double ms = 0;
  std::string message;
};

std::optional<int> count_objects(const v1::ProcessResponse& response);

std::string summary_csv(const std::vector<SummaryRow>& rows);

// As the docs and pipelines spell it: "u8", "mask".
std::string type_name(v1::PixelType type);

}  // namespace cytomill::cli

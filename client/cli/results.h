#pragma once

// The files that `cytomill run` writes for an input. docs/command-line.md gives their formats.

#include <string>
#include <vector>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

struct ResultFile {
  std::string name;
  std::string contents;
};

// STEM.json comes last, so that once it is written, it shows that the others are.
std::vector<ResultFile> result_files(const std::string& stem, v1::ProcessResponse response,
                                     const std::string& fingerprint = "");

// As the docs and pipelines spell it: "u8", "mask".
std::string type_name(v1::PixelType type);

}  // namespace cytomill::cli

#pragma once

// The files that hold an input's results. Each is known by its ending: what follows the stem in its
// name. docs/results.md gives their formats.

#include <set>
#include <string>
#include <vector>

#include "core/image/shape.h"
#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

inline constexpr const char* kOutlinesEnding = ".geojson";
inline constexpr const char* kOverviewExtension = "overview.png";

struct ResultFile {
  std::string ending;
  std::string contents;
};

// The images' bytes and the GeoJSON are moved out of the response.
std::vector<ResultFile> result_files(v1::ProcessResponse& response);

// The ending of one result's file: .RESULT.EXTENSION.
std::string result_ending(const std::string& result, const char* extension);
bool is_result_ending(const std::string& ending);
// A key that all of one result's endings share, and those of no other result.
std::string result_of_ending(const std::string& ending);

// The endings that a request's files can have.
struct ExpectedEndings {
  // `offer` is the server's answer to a check of the request.
  ExpectedEndings(const v1::ProcessRequest& request, const v1::DescribeResponse& offer);

  std::set<std::string> of_any_input;
  std::set<std::string> of_slides;  // The endings that only a large slide adds.
};

// How the request has one of its result images encoded. Never ENCODING_UNSPECIFIED.
v1::Encoding encoding_of(const std::string& result, v1::PixelType type,
                         const v1::ProcessRequest& request);
const char* extension_of(v1::Encoding encoding);

Type type_from_wire(v1::PixelType type);
// A type's name as the docs and pipelines spell it, such as "u8" or "mask".
std::string type_name(v1::PixelType type);

}  // namespace cytomill::cli

#pragma once

// How inputs and requests are identified, so that a run can tell whose results a folder holds, and
// which are finished.

#include <filesystem>
#include <string>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

// The input that a report is of. The Python client derives `id` and `stamp` in the same way.
struct Origin {
  [[nodiscard]] bool is(const Origin& other) const { return !id.empty() && id == other.id; }

  std::string path{};   // Absolute, with links resolved.
  std::string named{};  // As the command gave it.
  std::string id{};     // Stands for the path, which need not be UTF-8. Empty for a pipe.
  std::string stamp{};  // Changes with the file's size and time of change.
};

Origin origin_of(const std::filesystem::path& file);

// A text that changes with anything in the request that can change a result.
std::string fingerprint_of(v1::ProcessRequest request);

// A text that changes with that, and with the file's path, size and time of change. Empty for a
// pipe. Stored reports hold fingerprints, so a change to either formula is a change of their
// format.
std::string fingerprint_of(const std::filesystem::path& file,
                           const std::string& request_fingerprint);

}  // namespace cytomill::cli

#pragma once

// What --skip-existing needs, to tell finished work from the rest.

#include <filesystem>
#include <optional>
#include <string>

#include "client/cli/inputs.h"
#include "client/cli/summary.h"
#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

// Changes with anything in the request that can change a result.
std::string fingerprint_of(v1::ProcessRequest request);

// Changes with that, and with the input's path, size and time of change. Empty for a pipe.
std::string fingerprint_of(const InputFile& input, const std::string& request_fingerprint);

// The input's row, if its report in `out` has this fingerprint and all its files are there.
std::optional<SummaryRow> earlier_row(const InputFile& input, const std::filesystem::path& out,
                                      const std::string& fingerprint);

}  // namespace cytomill::cli

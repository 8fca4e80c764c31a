#pragma once

// Writing and reading CSV files.

#include <string>
#include <string_view>
#include <vector>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

// Quotes text as a cell. A spreadsheet would run a cell that starts like a formula, so such a cell
// gets an apostrophe first.
std::string csv_text(std::string_view text);

// The rows of a file whose text was written by csv_text(), with that text as it was before.
std::vector<std::vector<std::string>> read_csv(std::string_view csv);

int row_count(const v1::Table& table);

// Writes a table, with each number in the fewest digits that read back exactly.
std::string table_csv(const v1::Table& table, bool with_header = true);

}  // namespace cytomill::cli

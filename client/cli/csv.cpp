#include "client/cli/csv.h"

#include <fmt/core.h>

namespace cytomill::cli {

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

}  // namespace cytomill::cli

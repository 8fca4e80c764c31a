#include "client/cli/csv.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>

namespace cytomill::cli {
namespace {

bool starts_like_formula(std::string_view text) {
  // East Asian spreadsheets also take the full-width signs.
  constexpr std::array kSigns = {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  return std::ranges::any_of(kSigns, [&](const char* sign) { return text.starts_with(sign); });
}

}  // namespace

std::string csv_text(std::string_view text) {
  // Where a spreadsheet that expects another separator would start a cell, whatever the quotes say.
  constexpr std::string_view kBreaks = ";\t\r\n";
  std::string cell;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts_cell = i == 0 || kBreaks.find(text[i - 1]) != std::string_view::npos;
    if (starts_cell && starts_like_formula(text.substr(i))) cell += '\'';
    cell.append(text[i] == '"' ? 2 : 1, text[i]);
  }
  return text.find_first_of(",;\t\"\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

int row_count(const v1::Table& table) {
  if (table.columns().empty()) return 0;
  return table.columns(0).integers().values_size() + table.columns(0).numbers().values_size();
}

std::string table_csv(const v1::Table& table, bool with_header) {
  std::string csv;
  const auto add_line = [&](const auto& add_cell) {
    for (const v1::Column& column : table.columns()) {
      add_cell(column);
      csv += ',';
    }
    if (!csv.empty()) csv.back() = '\n';
  };
  const auto add_number = [&](auto number) {
    std::array<char, 32> text{};
    csv.append(text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}"), number));
  };
  if (with_header) add_line([&](const v1::Column& column) { csv += csv_text(column.name()); });
  for (int row = 0; row < row_count(table); ++row) {
    add_line([&](const v1::Column& column) {
      if (column.has_integers()) {
        add_number(column.integers().values().at(row));
      } else {
        add_number(column.numbers().values().at(row));
      }
    });
  }
  return csv;
}

}  // namespace cytomill::cli

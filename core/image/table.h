#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace cytomill {

struct Column {
  std::string name;
  std::variant<std::vector<std::int64_t>, std::vector<double>> cells;

  bool operator==(const Column&) const = default;
};

// Columns of equal length. A table with no rows still has its columns.
struct Table {
  [[nodiscard]] std::size_t rows() const {
    if (columns.empty()) return 0;
    return std::visit([](const auto& cells) { return cells.size(); }, columns.front().cells);
  }

  std::vector<Column> columns;

  bool operator==(const Table&) const = default;
};

}  // namespace cytomill

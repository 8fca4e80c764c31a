#pragma once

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
  std::vector<Column> columns;

  bool operator==(const Table&) const = default;
};

}  // namespace cytomill

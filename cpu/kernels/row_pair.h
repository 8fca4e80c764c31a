#pragma once

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

namespace cytomill::cpu {

// When enlarging, many result rows lie between the same two input rows. This keeps what was worked
// out from those two.
template <class Number>
class RowPair {
 public:
  // Calls fill(row) with a row of that length, unless the row of that index is still kept.
  template <class Fill>
  const std::vector<Number>& get(int index, std::size_t length, const Fill& fill) {
    Row& kept = rows_[index % 2];
    if (std::exchange(kept.index, index) != index) {
      kept.numbers.resize(length);
      fill(kept.numbers);
    }
    return kept.numbers;
  }

 private:
  struct Row {
    int index = -1;
    std::vector<Number> numbers;
  };

  std::array<Row, 2> rows_;
};

}  // namespace cytomill::cpu

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

// Adds up replies' stage timings by name.
class StageTotals {
 public:
  struct Mean {
    std::string name;
    double ms = 0;
  };

  void add(const v1::ProcessResponse& response);

  // Each stage's mean time for a request, in the order of a request's path.
  [[nodiscard]] std::vector<Mean> means() const;
  // The same means, as indented lines.
  [[nodiscard]] std::string table() const;

 private:
  std::vector<Mean> totals_;
  std::size_t requests_ = 0;
};

}  // namespace cytomill::cli

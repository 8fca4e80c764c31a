#pragma once

#include <stdexcept>

namespace cytomill::cli {

// The command cannot be carried out as it stands, and no image was processed: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cytomill::cli

#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "client/cli/inputs.h"

namespace cytomill::cli {

// The folder for the results, which may hold inputs too.
class OutFolder {
 public:
  OutFolder(std::filesystem::path folder, const std::vector<InputFile>& inputs);

  [[nodiscard]] const std::filesystem::path& path() const { return folder_; }
  // Throws if a result of that name would replace an input.
  [[nodiscard]] std::filesystem::path place_for(const std::string& name) const;

 private:
  std::filesystem::path folder_;
  std::set<std::string> inputs_;  // The names of its files that are inputs, or that inputs link to.
};

}  // namespace cytomill::cli

#include "client/cli/out_folder.h"

#include <stdexcept>
#include <utility>

namespace cytomill::cli {

namespace fs = std::filesystem;

OutFolder::OutFolder(fs::path folder, const std::vector<InputFile>& inputs)
    : folder_(std::move(folder)) {
  if (fs::is_empty(folder_)) return;
  const fs::path real_folder = fs::canonical(folder_);
  for (const InputFile& input : inputs) {
    std::error_code unknown;
    const fs::path real = fs::canonical(input.path, unknown);
    if (real.parent_path() == real_folder) inputs_.insert(real.filename());
  }
}

fs::path OutFolder::place_for(const std::string& name) const {
  if (inputs_.contains(name)) {
    throw std::runtime_error("a result would replace the input " + name + "; choose another --out");
  }
  return folder_ / name;
}

}  // namespace cytomill::cli

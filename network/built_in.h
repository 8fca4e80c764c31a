#pragma once

// The files of network/models/, which the build puts into the program.

#include <string_view>
#include <vector>

namespace cytomill::network {

struct BuiltInFile {
  const char* name;
  std::string_view bytes;
};

std::vector<BuiltInFile> built_in_files();

}  // namespace cytomill::network

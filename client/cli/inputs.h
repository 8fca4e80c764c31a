#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace cytomill::cli {

struct InputFile {
  std::filesystem::path path;
  std::string
      stem;  // Starts the names of its results. No two inputs share one, in any letter case.
  std::uintmax_t size = 0;  // 0 if it is not known, as for a pipe.
};

// Files are taken as they are. Folders are searched, with their subfolders and in order of name,
// for files that have an image's content or extension. That leaves out hidden files, and the
// results of earlier runs into `out`. Throws UsageError for a path that does not exist, or if
// nothing is found.
std::vector<InputFile> find_inputs(const std::vector<std::string>& paths,
                                   const std::filesystem::path& out = {});

}  // namespace cytomill::cli

#pragma once

// Finding the images that a run is to process.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "client/cli/output/origin.h"

namespace cytomill::cli {

struct InputFile {
  std::filesystem::path path;
  // Starts the names of its results. It includes the sub-folders between the file and the folder
  // that was searched. A results folder may give the input another.
  std::string stem;
  std::uintmax_t size = 0;  // 0 if it is not known, as for a pipe.
  Origin origin{};
  std::string fingerprint{};  // Set by the run.
};

struct Search {
  std::vector<InputFile> inputs;
  std::vector<std::string> warnings;  // A warning for each folder that could not be read.
  std::string skipped;                // Counts what else was left out. Empty if nothing was.
};

// Folders are searched, with their sub-folders and in order of name, for files that have an image's
// content or extension. docs/command-line.md says what is left out. Throws UsageError for a path
// that does not exist, or if nothing is found.
Search find_inputs(const std::vector<std::string>& paths);

}  // namespace cytomill::cli

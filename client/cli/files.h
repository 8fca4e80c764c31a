#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace cytomill::cli {

// Both throw an error that names the file and the cause.
std::string read_file(const std::filesystem::path& path);
// The file appears whole or not at all.
void write_file(const std::filesystem::path& path, std::string_view contents);

// Removes what write_file left in the folder when its process was killed.
void remove_abandoned_writes(const std::filesystem::path& folder);

}  // namespace cytomill::cli

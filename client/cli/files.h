#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace cytomill::cli {

// Both throw an error that names the file and the cause.
std::string read_file(const std::filesystem::path& path);
// The file appears whole or not at all.
void write_file(const std::filesystem::path& path, std::string_view contents);

// A hidden file that takes its real name only once it is whole, and is otherwise removed.
class PartialFile {
 public:
  explicit PartialFile(std::filesystem::path destination);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  [[nodiscard]] const std::filesystem::path& destination() const { return destination_; }
  // For a library that writes it by name.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void append(std::string_view contents);
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path path_;
  std::FILE* file_;
};

// Removes the partial files that were left in the folder when their process was killed.
void remove_abandoned_writes(const std::filesystem::path& folder);

}  // namespace cytomill::cli

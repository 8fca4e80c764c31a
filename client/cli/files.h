#pragma once

// Reading files, and writing them so that they appear whole or not at all.

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace cytomill::cli {

// These two throw an error that names the file and the cause.
std::string read_file(const std::filesystem::path& path);
// The file appears whole or not at all.
void write_file(const std::filesystem::path& path, std::string_view contents);

// Whether two files have the same bytes. False if either cannot be read.
bool have_same_bytes(const std::filesystem::path& one, const std::filesystem::path& other);

// A hidden file that takes its real name only once it is whole, and is otherwise removed.
class PartialFile {
 public:
  explicit PartialFile(std::filesystem::path destination);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  [[nodiscard]] const std::filesystem::path& destination() const { return destination_; }
  // The hidden file's path, for a library that writes it by name.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void append(std::string_view contents);
  // Frees its descriptor, if there is nothing more to append.
  void close();
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path path_;
  std::FILE* file_;
};

// Whether it is the name of a partial file of this process, or of one that has ended.
bool is_abandoned_write(const std::string& name);

}  // namespace cytomill::cli

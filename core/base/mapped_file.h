#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

namespace cytomill {

// A file's bytes, which the system reads as they are touched. The file must not shrink meanwhile.
class MappedFile {
 public:
  // Throws std::system_error.
  explicit MappedFile(const std::filesystem::path& path, bool writable = false);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::string_view bytes() const { return {data_, size_}; }
  // Keeps the pages that were touched from counting as this process's memory. They stay readable.
  void release_pages() const;

 private:
  char* data_ = nullptr;
  std::size_t size_;
};

}  // namespace cytomill

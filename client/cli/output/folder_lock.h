#pragma once

#include <filesystem>
#include <vector>

namespace cytomill::cli {

// Keeps other runs, and the Python client, out of a results folder, for as long as this process
// lives or holds it. It locks the folder itself, so that no file is left behind.
class FolderLock {
 public:
  // Throws UsageError if another holds the folder, or a results folder that it lies in.
  explicit FolderLock(const std::filesystem::path& folder);

 private:
  class Held {
   public:
    Held(const std::filesystem::path& folder, int mode);
    Held(Held&& other) noexcept;
    ~Held();

   private:
    int descriptor_;
  };

  std::vector<Held> held_;
};

}  // namespace cytomill::cli

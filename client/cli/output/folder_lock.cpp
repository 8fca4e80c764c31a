#include "client/cli/output/folder_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "client/cli/output/summary.h"
#include "client/cli/usage_error.h"

namespace cytomill::cli {

namespace fs = std::filesystem;

FolderLock::FolderLock(const fs::path& folder) {
  held_.emplace_back(folder, LOCK_EX);
  // A run in an outer folder may write into this one.
  for (fs::path outer = fs::canonical(folder); outer.has_relative_path();) {
    outer = outer.parent_path();
    if (has_summary(outer)) held_.emplace_back(outer, LOCK_SH);
  }
}

// Any other failure means that the file system has no such locks, as some network ones do not.
FolderLock::Held::Held(const fs::path& folder, int mode)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0 || flock(descriptor_, mode | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(descriptor_);
  throw UsageError(fmt::format(
      "another run is writing into {}; wait for it, or choose another --out", folder.string()));
}

FolderLock::Held::Held(Held&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

FolderLock::Held::~Held() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace cytomill::cli

#include "slide/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <system_error>
#include <utility>

#include "core/refuse.h"

namespace cytomill::slide {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFolderPrefix = "cytomill-slide-";

// The message goes to a client, so it names no path.
[[noreturn]] void fail(int cause) {
  if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG) {
    throw Error(ErrorCode::kOutOfMemory, "the spool is full: its disk has no room (--spool-dir)");
  }
  throw Error(ErrorCode::kInternal, fmt::format("the spool cannot be used: {} (--spool-dir)",
                                                std::generic_category().message(cause)));
}

int open_folder(const fs::path& path) {
  return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

void remove_if_abandoned(const fs::path& path) {
  constexpr std::time_t kSecondsToTakeLock = 60;
  const int folder = open_folder(path);
  if (folder < 0) return;
  struct stat status{};
  std::error_code ignored;
  // A new folder is locked before anything is put in it.
  if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
      (!fs::is_empty(path, ignored) || std::time(nullptr) > status.st_mtime + kSecondsToTakeLock) &&
      flock(folder, LOCK_EX | LOCK_NB) == 0) {
    fs::remove_all(path, ignored);
  }
  close(folder);
}

}  // namespace

Spool::Spool(fs::path parent, std::uint64_t quota_bytes)
    : parent_(std::move(parent)), quota_bytes_(quota_bytes) {
  remove_abandoned_folders();
}

std::uint64_t Spool::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

void Spool::remove_folders_in_use() {
  const std::scoped_lock lock(mutex_);
  std::error_code ignored;
  for (const fs::path& folder : folders_) fs::remove_all(folder, ignored);
}

void Spool::remove_abandoned_folders() const {
  std::error_code ignored;
  for (fs::directory_iterator entry(parent_, ignored), end; entry != end;
       entry.increment(ignored)) {
    if (entry->path().filename().native().starts_with(kFolderPrefix)) remove_if_abandoned(*entry);
  }
}

SpoolFolder::SpoolFolder(Spool& spool, std::uint64_t upload_bytes) : spool_(spool) {
  if (upload_bytes > spool.quota_bytes_) {
    refuse("the file has {} bytes; the spool's limit is {} (--spool-bytes)", upload_bytes,
           spool.quota_bytes_);
  }
  charge(upload_bytes);
  try {
    spool.remove_abandoned_folders();
    std::string name = (spool.parent_ / kFolderPrefix).native() + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail(errno);
    path_ = name;
    lock_ = open_folder(path_);
    if (lock_ < 0 || flock(lock_, LOCK_EX) != 0) fail(errno);
    if (fs::space(path_).available < upload_bytes) fail(ENOSPC);
    const std::scoped_lock lock(spool.mutex_);
    spool.folders_.insert(path_);
  } catch (...) {
    release();
    throw;
  }
}

SpoolFolder::~SpoolFolder() {
  release();
}

void SpoolFolder::release() noexcept {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
  if (lock_ >= 0) close(lock_);
  const std::scoped_lock lock(spool_.mutex_);
  spool_.folders_.erase(path_);
  spool_.used_bytes_ -= bytes_;
}

void SpoolFolder::charge(std::uint64_t bytes) {
  const std::scoped_lock lock(spool_.mutex_);
  if (bytes_ + bytes > spool_.quota_bytes_) {
    throw Error(ErrorCode::kOutOfMemory,
                fmt::format("the spool is full: the slide and its intermediate results pass its "
                            "limit of {} bytes (--spool-bytes)",
                            spool_.quota_bytes_));
  }
  if (spool_.used_bytes_ + bytes > spool_.quota_bytes_) {
    throw Error(ErrorCode::kOverloaded,
                "the server is busy: other slides fill its spool (--spool-bytes)");
  }
  bytes_ += bytes;
  spool_.used_bytes_ += bytes;
}

SpoolFile::SpoolFile(SpoolFolder& folder)
    : SpoolFile(folder, folder.path_ / std::to_string(folder.files_++), true) {}

SpoolFile::SpoolFile(SpoolFolder& folder, fs::path path, bool is_charged)
    : folder_(folder),
      path_(std::move(path)),
      is_charged_(is_charged),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (file_ < 0) fail(errno);
}

SpoolFile::~SpoolFile() {
  close(file_);
}

std::uint64_t SpoolFile::append(std::span<const std::byte> bytes) {
  if (is_charged_) folder_.charge(bytes.size());
  const std::uint64_t start = size_.fetch_add(bytes.size());
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(file_, &bytes[done], bytes.size() - done, static_cast<off_t>(start + done));
    if (count < 0) fail(errno);
    done += count;
  }
  return start;
}

void SpoolFile::allocate(std::uint64_t bytes) {
  folder_.charge(bytes);
  const auto start = static_cast<off_t>(size_.fetch_add(bytes));
  if (const int cause = posix_fallocate(file_, start, static_cast<off_t>(bytes))) fail(cause);
}

void SpoolFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pread(file_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count <= 0) fail(count < 0 ? errno : EIO);
    done += count;
  }
}

}  // namespace cytomill::slide

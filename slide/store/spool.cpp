#include "slide/store/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <system_error>
#include <utility>

#include "core/base/file_bytes.h"
#include "core/base/refuse.h"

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
  for (const SpoolFolder* folder : folders_) fs::remove_all(folder->path_, ignored);
}

void Spool::remove_abandoned_folders() const {
  std::error_code ignored;
  for (fs::directory_iterator entry(parent_, ignored), end; entry != end;
       entry.increment(ignored)) {
    if (entry->path().filename().native().starts_with(kFolderPrefix)) remove_if_abandoned(*entry);
  }
}

// Uploads may fill a quarter of the quota, because the rest is for intermediate results.
bool Spool::has_room_for_upload(std::uint64_t bytes) const {
  return used_bytes_ == 0 || used_bytes_ + bytes <= quota_bytes_ / 4;
}

SpoolFolder::SpoolFolder(Spool& spool, std::uint64_t upload_bytes, CancellationCheck check)
    : spool_(spool), check_(std::move(check)), upload_bytes_(upload_bytes) {
  if (upload_bytes > spool.quota_bytes_) {
    refuse(Limit::kSpoolBytes, "the file has {} bytes; the spool's limit is {} (--spool-bytes)",
           upload_bytes, spool.quota_bytes_);
  }
  if (const std::scoped_lock lock(spool.mutex_); !spool.has_room_for_upload(upload_bytes)) {
    throw Error(ErrorCode::kOverloaded,
                "the server is busy: other slides fill its spool (--spool-bytes)");
  }
  try {
    spool.remove_abandoned_folders();
    std::string name = (spool.parent_ / kFolderPrefix).native() + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail(errno);
    path_ = name;
    lock_ = open_folder(path_);
    if (lock_ < 0 || flock(lock_, LOCK_EX) != 0) fail(errno);
    if (fs::space(path_).available < upload_bytes) fail(ENOSPC);
    const std::scoped_lock lock(spool.mutex_);
    spool.folders_.push_back(this);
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
  spool_.folders_.remove(this);
  spool_.used_bytes_ -= bytes_;
  spool_.changed_.notify_all();
}

std::uint64_t SpoolFolder::spare_bytes() const {
  const std::uint64_t unused =
      spool_.quota_bytes_ - std::min(spool_.used_bytes(), spool_.quota_bytes_);
  return std::min<std::uint64_t>(unused, fs::space(path_).available) / 4;
}

void SpoolFolder::wait(std::unique_lock<std::mutex>& lock, int& waiters,
                       const std::function<bool()>& is_ready) {
  constexpr std::chrono::milliseconds kPause(20);
  ++waiters;
  const std::unique_ptr<int, void (*)(int*)> waiting(&waiters, [](int* count) { --*count; });
  while (!spool_.changed_.wait_for(lock, kPause, is_ready)) check_();
}

// Room is taken a little ahead of the bytes, so a length that is only claimed holds next to none.
void SpoolFolder::charge_upload(std::uint64_t bytes) {
  constexpr std::uint64_t kAheadBytes = 256 << 20;
  const std::uint64_t received_bytes = received_bytes_ += bytes;
  if (received_bytes <= charged_upload_bytes_) return;
  const std::uint64_t wanted =
      std::max(received_bytes, std::min(received_bytes + kAheadBytes, upload_bytes_));
  if (charged_upload_bytes_ > 0) {
    charge(wanted - charged_upload_bytes_);
  } else {
    std::unique_lock lock(spool_.mutex_);
    wait(lock, awaiting_turn_, [&] { return spool_.has_room_for_upload(upload_bytes_); });
    bytes_ += wanted;
    spool_.used_bytes_ += wanted;
  }
  charged_upload_bytes_ = wanted;
}

void SpoolFolder::await_turn(std::uint64_t expected_bytes) {
  std::unique_lock lock(spool_.mutex_);
  wait(lock, awaiting_turn_, [&] {
    std::uint64_t total = expected_bytes;
    for (const SpoolFolder* folder : spool_.folders_)
      total += std::max(folder->bytes_, folder->expected_bytes_);
    return total <= spool_.quota_bytes_ ||
           std::ranges::none_of(spool_.folders_, [](const SpoolFolder* folder) {
             return folder->expected_bytes_ > 0;
           });
  });
  expected_bytes_ = bytes_ + expected_bytes;
}

// When every slide that holds room is waiting, none would ever give any up. The oldest that needs
// more then goes on, by as much as the others hold, because the alternative is to drop one.
bool SpoolFolder::may_pass_quota() const {
  const auto needs_more = [](const SpoolFolder* folder) { return folder->awaiting_room_ > 0; };
  return *std::ranges::find_if(spool_.folders_, needs_more) == this &&
         std::ranges::all_of(spool_.folders_, [&](const SpoolFolder* folder) {
           return folder->bytes_ == 0 || folder->awaiting_turn_ > 0 || needs_more(folder);
         });
}

void SpoolFolder::charge(std::uint64_t bytes) {
  std::unique_lock lock(spool_.mutex_);
  const auto can_never_fit = [&] { return bytes_ + bytes > spool_.quota_bytes_; };
  wait(lock, awaiting_room_, [&] {
    return spool_.used_bytes_ + bytes <= spool_.quota_bytes_ || can_never_fit() || may_pass_quota();
  });
  if (can_never_fit()) {
    throw Error(ErrorCode::kOutOfMemory,
                fmt::format("the spool is full: the slide and its intermediate results pass its "
                            "limit of {} bytes (--spool-bytes)",
                            spool_.quota_bytes_));
  }
  bytes_ += bytes;
  spool_.used_bytes_ += bytes;
}

SpoolFile::SpoolFile(SpoolFolder& folder)
    : SpoolFile(folder, folder.path_ / std::to_string(folder.files_++), false) {}

SpoolFile::SpoolFile(SpoolFolder& folder, fs::path path, bool is_upload)
    : folder_(folder),
      path_(std::move(path)),
      is_upload_(is_upload),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (file_ < 0) fail(errno);
}

SpoolFile::~SpoolFile() {
  close(file_);
}

std::uint64_t SpoolFile::append(std::span<const std::byte> bytes) {
  is_upload_ ? folder_.charge_upload(bytes.size()) : folder_.charge(bytes.size());
  const std::uint64_t start = size_.fetch_add(bytes.size());
  if (const int cause = write_at(file_, start, bytes)) fail(cause);
  return start;
}

void SpoolFile::allocate(std::uint64_t bytes) {
  folder_.charge(bytes);
  const auto start = static_cast<off_t>(size_.fetch_add(bytes));
  if (const int cause = posix_fallocate(file_, start, static_cast<off_t>(bytes))) fail(cause);
}

void SpoolFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  if (const int cause = read_at(file_, offset, bytes)) fail(cause);
}

}  // namespace cytomill::slide

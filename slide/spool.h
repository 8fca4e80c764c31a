#pragma once

// Disk space for slides and their intermediate results. All of it is thread-safe.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <set>
#include <span>
#include <string>

namespace cytomill::slide {

// The quota that a server's slides share.
class Spool {
 public:
  // Removes the folders that a server left in `parent` when it crashed.
  Spool(std::filesystem::path parent, std::uint64_t quota_bytes);

  [[nodiscard]] std::uint64_t used_bytes() const;
  [[nodiscard]] std::uint64_t free_bytes() const { return quota_bytes_ - used_bytes(); }
  // For a process that is about to exit without running destructors.
  void remove_folders_in_use();

 private:
  friend class SpoolFolder;

  void remove_abandoned_folders() const;

  std::filesystem::path parent_;
  std::uint64_t quota_bytes_;
  mutable std::mutex mutex_;
  std::uint64_t used_bytes_ = 0;
  std::set<std::filesystem::path> folders_;
};

// One slide's folder, which only this user can open. It goes, with all that it holds, when this
// object does.
class SpoolFolder {
 public:
  // Sets room aside for the upload. Refuses one that can never fit, and throws kOverloaded if it
  // does not fit now.
  SpoolFolder(Spool& spool, std::uint64_t upload_bytes);
  SpoolFolder(const SpoolFolder&) = delete;
  SpoolFolder& operator=(const SpoolFolder&) = delete;
  ~SpoolFolder();

  [[nodiscard]] const Spool& spool() const { return spool_; }
  // The name has no extension, which some of OpenSlide's readers would act on.
  [[nodiscard]] std::filesystem::path upload() const { return path_ / "slide"; }

 private:
  friend class SpoolFile;

  void charge(std::uint64_t bytes);
  void release() noexcept;

  Spool& spool_;
  std::filesystem::path path_;
  int lock_ = -1;  // Held by a living process, so others can tell that the folder is in use.
  std::uint64_t bytes_ = 0;
  std::atomic<int> files_ = 0;
};

// A file in that folder, which must outlive it.
class SpoolFile {
 public:
  explicit SpoolFile(SpoolFolder& folder);
  // The upload, whose room is set aside already.
  static SpoolFile upload(SpoolFolder& folder) { return {folder, folder.upload(), false}; }
  SpoolFile(const SpoolFile&) = delete;
  SpoolFile& operator=(const SpoolFile&) = delete;
  ~SpoolFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  // Returns where the bytes start.
  std::uint64_t append(std::span<const std::byte> bytes);
  // Takes the disk space at once, so that writing through a mapping cannot run out of it.
  void allocate(std::uint64_t bytes);
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;

 private:
  SpoolFile(SpoolFolder& folder, std::filesystem::path path, bool is_charged);

  SpoolFolder& folder_;
  std::filesystem::path path_;
  bool is_charged_;
  int file_;
  std::atomic<std::uint64_t> size_ = 0;
};

}  // namespace cytomill::slide

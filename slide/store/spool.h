#pragma once

// Disk space for slides and their intermediate results. All of it is thread-safe.

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <string>

#include "core/base/cancellation.h"

namespace cytomill::slide {

class SpoolFolder;

// The quota that a server's slides share. How much a slide will need is known only at its end, so
// slides run side by side only while there is plenty of room, and otherwise take turns.
class Spool {
 public:
  // Removes the folders that a server left in `parent` when it crashed.
  Spool(std::filesystem::path parent, std::uint64_t quota_bytes);

  [[nodiscard]] std::uint64_t used_bytes() const;
  // For a process that is about to exit without running destructors.
  void remove_folders_in_use();

 private:
  friend class SpoolFolder;

  void remove_abandoned_folders() const;
  // With the mutex held.
  [[nodiscard]] bool has_room_for_upload(std::uint64_t bytes) const;

  std::filesystem::path parent_;
  std::uint64_t quota_bytes_;
  mutable std::mutex mutex_;
  std::uint64_t used_bytes_ = 0;
  std::condition_variable changed_;
  std::list<const SpoolFolder*> folders_;  // The oldest first.
};

// One slide's folder, which only this user can open. The destructor deletes the folder and its
// contents.
class SpoolFolder {
 public:
  // Refuses an upload that can never fit, and throws kOverloaded if it is not this one's turn. It
  // takes no room until the upload's first bytes come. `check` ends a wait for room.
  SpoolFolder(Spool& spool, std::uint64_t upload_bytes, CancellationCheck check = [] {});
  SpoolFolder(const SpoolFolder&) = delete;
  SpoolFolder& operator=(const SpoolFolder&) = delete;
  ~SpoolFolder();

  // The room for what only saves time: a quarter of what is free, in the quota and on the disk.
  [[nodiscard]] std::uint64_t spare_bytes() const;
  // One of the upload's files. Its name has no extension, which some of OpenSlide's readers would
  // act on.
  [[nodiscard]] std::filesystem::path upload(int index = 0) const {
    return path_ / (index == 0 ? "slide" : "slide-" + std::to_string(index));
  }

  // Waits until the slides that are running leave room for about this much more, or until there are
  // none. Call it before any result is sent.
  void await_turn(std::uint64_t expected_bytes);

 private:
  friend class Spool;
  friend class SpoolFile;

  void charge_upload(std::uint64_t bytes);
  void charge(std::uint64_t bytes);
  // The next two with the spool's mutex held.
  [[nodiscard]] bool may_pass_quota() const;
  void wait(std::unique_lock<std::mutex>& lock, int& waiters,
            const std::function<bool()>& is_ready);
  void release() noexcept;

  Spool& spool_;
  std::filesystem::path path_;
  int lock_ = -1;  // Held by a living process, so others can tell that the folder is in use.
  CancellationCheck check_;
  std::uint64_t upload_bytes_;
  std::uint64_t received_bytes_ = 0;
  std::uint64_t charged_upload_bytes_ = 0;
  // The spool's mutex guards the next four.
  std::uint64_t bytes_ = 0;
  // All that it expects to need. 0 until it has had its turn.
  std::uint64_t expected_bytes_ = 0;
  int awaiting_turn_ = 0;
  int awaiting_room_ = 0;
  std::atomic<int> files_ = 0;
};

// A file in that folder, which must outlive it.
class SpoolFile {
 public:
  // The place of a file in the upload.
  struct Upload {
    int index = 0;
  };

  explicit SpoolFile(SpoolFolder& folder);
  SpoolFile(SpoolFolder& folder, Upload upload)
      : SpoolFile(folder, folder.upload(upload.index), true) {}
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
  SpoolFile(SpoolFolder& folder, std::filesystem::path path, bool is_upload);

  SpoolFolder& folder_;
  std::filesystem::path path_;
  bool is_upload_;
  int file_;
  std::atomic<std::uint64_t> size_ = 0;
};

}  // namespace cytomill::slide

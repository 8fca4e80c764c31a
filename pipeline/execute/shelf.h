#pragma once

// Images that stay in a device's memory after their request, so that later requests can read them.

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace cytomill {

class BackendValue;
class Shelf;

using SharedValue = std::shared_ptr<const BackendValue>;

// An image's place on a shelf, which must outlive it. The image leaves the shelf when this is
// destroyed.
class ShelvedImage {
 public:
  // Null if the shelf had no room for the image, or has been cleared and nothing else holds it.
  [[nodiscard]] SharedValue get() const { return place_ ? image_.lock() : nullptr; }

 private:
  friend class Shelf;

  struct Leave {
    std::uint64_t key;
    void operator()(Shelf* shelf) const;
  };

  std::weak_ptr<const BackendValue> image_;
  std::unique_ptr<Shelf, Leave> place_;
};

// A shelf is a cache: it is cleared whenever a request needs its memory, so whoever puts an image
// there must be able to compute it again. Thread-safe.
class Shelf {
 public:
  explicit Shelf(std::uint64_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  [[nodiscard]] bool has_room(std::uint64_t bytes) const;
  [[nodiscard]] ShelvedImage put(const SharedValue& image, std::uint64_t bytes);
  void clear();

 private:
  friend class ShelvedImage;

  struct Entry {
    SharedValue image;
    std::uint64_t bytes;
  };

  std::uint64_t capacity_bytes_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Entry> entries_;
  std::uint64_t next_key_ = 0;
  std::uint64_t used_bytes_ = 0;
};

}  // namespace cytomill

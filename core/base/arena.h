#pragma once

#include <cstddef>
#include <map>
#include <memory_resource>
#include <mutex>
#include <span>

namespace cytomill {

// Shares out one fixed block of memory, which it borrows, by first fit. What does not fit comes
// from the heap, so a full arena slows its users but never stops them. Thread-safe.
class Arena final : public std::pmr::memory_resource {
 public:
  // The alignment of every allocation, which the block must have too.
  static constexpr std::size_t kGranule = 256;

  explicit Arena(std::span<std::byte> block);

  [[nodiscard]] bool holds(const void* address) const;
  // Allocates only from the block, which it never touches. Null if there is no room.
  void* try_allocate(std::size_t bytes);

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* address, std::size_t bytes, std::size_t alignment) override;
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::span<std::byte> block_;
  std::mutex mutex_;
  std::map<std::byte*, std::size_t> gaps_;  // The free ranges, by address. No two touch.
};

}  // namespace cytomill

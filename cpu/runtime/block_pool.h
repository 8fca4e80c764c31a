#pragma once

#include <cstddef>
#include <deque>
#include <memory_resource>
#include <mutex>

namespace cytomill::cpu {

// Keeps large freed blocks for reuse, because the page faults of a fresh one take longer than most
// steps do. Past its limit, it frees those that have lain unused the longest. Thread-safe.
class BlockPool final : public std::pmr::memory_resource {
 public:
  // The alignment of every block. Larger ones are not offered.
  static constexpr std::size_t kAlignment = 64;

  explicit BlockPool(std::size_t most_spare_bytes) : most_spare_bytes_(most_spare_bytes) {}
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool() override;

  [[nodiscard]] std::size_t spare_bytes() const;

 private:
  struct Block {
    void* address;
    std::size_t size;
  };

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* address, std::size_t bytes, std::size_t alignment) override;
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
  void shrink_to(std::size_t bytes);

  std::size_t most_spare_bytes_;
  mutable std::mutex mutex_;
  std::deque<Block> spares_;  // The most recently freed comes first.
  std::size_t spare_bytes_ = 0;
};

}  // namespace cytomill::cpu

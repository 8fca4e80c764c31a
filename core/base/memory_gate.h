#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <limits>
#include <mutex>

namespace cytomill {

// Lets requests run only while their estimates fit in some memory together. They enter in the order
// in which they came, so a large one is not starved. Thread-safe.
class MemoryGate {
 public:
  // Asks for so much that the request runs alone.
  static constexpr std::uint64_t kEverything = std::numeric_limits<std::uint64_t>::max();

  // Waits for room, and holds it until it is destroyed. A request for more than there is waits
  // until it is alone, because an estimate is for the worst pixels and may well be too high.
  class Share {
   public:
    Share(MemoryGate& gate, std::uint64_t bytes) : gate_(gate) {
      std::unique_lock lock(gate.mutex_);
      bytes_ = std::clamp<std::uint64_t>(bytes, 1, gate.capacity_);
      const std::uint64_t turn = gate.arrivals_++;
      gate.changed_.wait(
          lock, [&] { return gate.entries_ == turn && bytes_ <= gate.capacity_ - gate.taken_; });
      gate.taken_ += bytes_;
      ++gate.entries_;
      gate.changed_.notify_all();
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::scoped_lock lock(gate_.mutex_);
      gate_.taken_ -= bytes_;
      gate_.changed_.notify_all();
    }

   private:
    MemoryGate& gate_;
    std::uint64_t bytes_ = 0;
  };

  // 0 sets no limit.
  explicit MemoryGate(std::uint64_t bytes) : capacity_(bytes > 0 ? bytes : kEverything) {}

  // Raises the limit, if it is lower, once reserve(more) has returned for the bytes that this adds.
  template <class Reserve>
  void grow_to(std::uint64_t bytes, const Reserve& reserve) {
    const std::scoped_lock lock(mutex_);
    if (bytes <= capacity_) return;
    reserve(bytes - capacity_);
    capacity_ = bytes;
    changed_.notify_all();
  }

 private:
  std::uint64_t capacity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t taken_ = 0;
  std::uint64_t arrivals_ = 0;
  std::uint64_t entries_ = 0;
};

}  // namespace cytomill

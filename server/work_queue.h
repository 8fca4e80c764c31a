#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <limits>
#include <mutex>
#include <utility>
#include <vector>

namespace cytomill {

// First in, first out, between threads.
template <class Item>
class WorkQueue {
 public:
  explicit WorkQueue(std::size_t capacity = std::numeric_limits<std::size_t>::max())
      : capacity_(capacity) {}

  // Waits while the queue is full.
  void push(Item item) {
    {
      std::unique_lock lock(mutex_);
      has_room_.wait(lock, [&] { return items_.size() < capacity_; });
      items_.push_back(std::move(item));
    }
    has_items_.notify_one();
  }

  // Waits for at least one item, and takes `how_many(waiting)` of them. It returns none only once
  // the queue is closed and empty.
  template <class HowMany>
  std::vector<Item> pop(const HowMany& how_many) {
    std::vector<Item> taken;
    {
      std::unique_lock lock(mutex_);
      has_items_.wait(lock, [&] { return closed_ || !items_.empty(); });
      if (items_.empty()) return taken;
      for (std::size_t count = how_many(items_.size()); count > 0; --count) {
        taken.push_back(std::move(items_.front()));
        items_.pop_front();
      }
    }
    for (std::size_t i = 0; i < taken.size(); ++i) has_room_.notify_one();
    return taken;
  }

  void close() {
    {
      const std::scoped_lock lock(mutex_);
      closed_ = true;
    }
    has_items_.notify_all();
  }

  [[nodiscard]] std::size_t size() const {
    const std::scoped_lock lock(mutex_);
    return items_.size();
  }

 private:
  std::size_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable has_items_;
  std::condition_variable has_room_;
  std::deque<Item> items_;
  bool closed_ = false;
};

}  // namespace cytomill

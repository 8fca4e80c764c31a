#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <limits>
#include <list>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "server/scheduling/admission.h"

namespace cytomill {

// A queue between threads, in which clients take turns. Each one's own items stay in order.
template <class Item>
class FairQueue {
 public:
  explicit FairQueue(std::size_t capacity = std::numeric_limits<std::size_t>::max())
      : capacity_(capacity) {}

  // Waits while the queue is full.
  void push(ClientId client, Item item) {
    {
      std::unique_lock lock(mutex_);
      has_room_.wait(lock, [&] { return size_ < capacity_; });
      std::list<Item>& own = items_[client];
      if (own.empty()) turns_.push_back(client);
      own.push_back(std::move(item));
      ++size_;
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
      has_items_.wait(lock, [&] { return closed_ || size_ > 0; });
      if (size_ == 0) return taken;
      for (std::size_t count = how_many(size_); count > 0; --count) taken.push_back(take_next());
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
    return size_;
  }

 private:
  Item take_next() {
    const auto own = items_.find(turns_.front());
    turns_.pop_front();
    Item item = std::move(own->second.front());
    own->second.pop_front();
    --size_;
    if (own->second.empty()) {
      items_.erase(own);
    } else {
      turns_.push_back(own->first);
    }
    return item;
  }

  std::size_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable has_items_;
  std::condition_variable has_room_;
  std::unordered_map<ClientId, std::list<Item>> items_;
  std::deque<ClientId> turns_;  // The clients that have items.
  std::size_t size_ = 0;
  bool closed_ = false;
};

}  // namespace cytomill

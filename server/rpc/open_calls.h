#pragma once

// The calls in progress, as shutdown and the watchers of slow clients see them.

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "core/base/error.h"

namespace cytomill {

class OpenCall {
 public:
  virtual ~OpenCall() = default;

  // Asks the call to end once the requests that it has accepted are answered.
  virtual void wind_down() {}
  // Ends the call while it is waiting for a message.
  virtual void cut_off(const Error& reason) = 0;
  // Cancels the call if a reply has been waiting for its client since before this time.
  virtual void cancel_if_unread_since(double time_ms) = 0;
};

// Lists the calls in progress, so that shutdown can wait for them. Thread-safe.
class OpenCalls {
 public:
  // Throws kShuttingDown once draining has begun.
  void add(const std::shared_ptr<OpenCall>& call);
  // Does nothing if the call is not listed.
  void remove(const OpenCall* call);

  void cancel_unread_since(double time_ms);

  // Accepts no more calls, and waits for the rest to end. False if some are open at the deadline.
  bool drain(std::chrono::steady_clock::time_point deadline);

 private:
  void for_each(const std::function<void(OpenCall&)>& visit);

  std::mutex mutex_;
  std::condition_variable emptied_;
  std::map<const OpenCall*, std::weak_ptr<OpenCall>> calls_;
  bool draining_ = false;
};

}  // namespace cytomill

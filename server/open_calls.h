#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

namespace cytomill {

class OpenCall {
 public:
  virtual ~OpenCall() = default;

  // Asks the call to end once the requests that it has accepted are answered.
  virtual void wind_down() {}
};

// Owns the calls in progress, so that shutdown can wait for them. Thread-safe.
class OpenCalls {
 public:
  // False once draining has begun.
  [[nodiscard]] bool add(std::shared_ptr<OpenCall> call);
  // This may destroy the call.
  void remove(const OpenCall* call);

  // Accepts no more calls, and waits for the rest to end. False if some are open at the deadline.
  bool drain(std::chrono::steady_clock::time_point deadline);

 private:
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::map<const OpenCall*, std::shared_ptr<OpenCall>> calls_;
  bool draining_ = false;
};

}  // namespace cytomill

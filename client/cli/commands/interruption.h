#pragma once

#include <functional>
#include <map>
#include <thread>

namespace cytomill::cli {

// While one exists, Ctrl-C, a hang-up or SIGTERM first runs an action, on a thread of its own, and
// then does what it would have done. There can be only one at a time.
class Interruption {
 public:
  explicit Interruption(std::function<void()> action);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

 private:
  std::map<int, void (*)(int)> earlier_handlers_;
  std::thread watcher_;
};

}  // namespace cytomill::cli

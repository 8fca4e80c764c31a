#pragma once

#include <sys/types.h>

#include <string>

namespace cytomill::cli {

// The server that a command talks to: the one that was named, or else a private one that lives as
// long as this object. So there is one code path either way.
class ServerChoice {
 public:
  // Starts a private server if `address` is empty, and waits until it is ready. The other two are
  // its --backend and --models, or empty.
  ServerChoice(std::string address, const std::string& backend, const std::string& models = "");
  ServerChoice(const ServerChoice&) = delete;
  ServerChoice& operator=(const ServerChoice&) = delete;
  ~ServerChoice() { stop(); }

  [[nodiscard]] const std::string& address() const { return address_; }
  // Says that a call may have been abandoned, so a private server needs time to empty its spool.
  void stop_gently() { may_be_busy_ = true; }

 private:
  void start(const std::string& backend, const std::string& models);
  void stop() noexcept;

  std::string address_;
  std::string folder_;  // Holds the private server's socket, where no other user can reach it.
  pid_t process_ = 0;
  bool may_be_busy_ = false;
};

}  // namespace cytomill::cli

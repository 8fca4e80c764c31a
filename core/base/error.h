#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace cytomill {

enum class ErrorCode : std::uint8_t {
  kInvalidArgument,  // The request is wrong, or past a limit. Sending it again cannot help.
  kNotOffered,       // The request asks for a back end that this server lacks.
  kOverloaded,       // The queue is full for now.
  kOutOfMemory,
  kShuttingDown,
  kCancelled,
  kExpired,  // Its deadline has passed.
  kUnauthenticated,
  kDeviceLost,  // Nothing more can run on the device until the process restarts.
  kInternal,
};

// The one exception that crosses folders. Its message is written for the user who sent the request.
class Error : public std::exception {
 public:
  Error(ErrorCode code, const std::string& message)
      : code_(code), message_(std::make_shared<std::string>(message)) {}

  [[nodiscard]] ErrorCode code() const { return code_; }
  [[nodiscard]] const char* what() const noexcept override { return message_->c_str(); }

 private:
  ErrorCode code_;
  // Copies on several threads share it. std::runtime_error counts its copies where TSan cannot see.
  std::shared_ptr<const std::string> message_;
};

// The exception being handled, as an Error. Call it only inside a catch block.
Error current_error();

}  // namespace cytomill

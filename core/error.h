#pragma once

#include <cstdint>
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
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

// The exception being handled, as an Error. Call it only inside a catch block.
Error current_error();

}  // namespace cytomill

#pragma once

// The project's one kind of exception, and the causes that the server turns into gRPC statuses.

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

// A server's limit that a request can exceed. A client may then send the request in another way,
// such as in tiles.
enum class Limit : std::uint8_t {
  kNone,
  kKernelSize,
  kObjects,
  kOutputs,
  kPixels,
  kQueueBytes,
  kSlideObjects,
  kSlidePixels,
  kSpoolBytes,
  kSteps,
  kWork,
};

// The server's flag that sets a limit, such as "max-pixels". Empty for Limit::kNone.
const char* flag_of(Limit limit);

// The one exception that crosses folders. Its message is written for the user who sent the request.
class Error : public std::exception {
 public:
  Error(ErrorCode code, const std::string& message, Limit limit = Limit::kNone)
      : code_(code), limit_(limit), message_(std::make_shared<std::string>(message)) {}

  [[nodiscard]] ErrorCode code() const { return code_; }
  // Which limit the request exceeded, if that is why it was refused.
  [[nodiscard]] Limit limit() const { return limit_; }
  [[nodiscard]] const char* what() const noexcept override { return message_->c_str(); }

 private:
  ErrorCode code_;
  Limit limit_;
  // Copies on several threads share it. std::runtime_error counts its copies where TSan cannot see.
  std::shared_ptr<const std::string> message_;
};

// The exception being handled, as an Error. Call it only inside a catch block.
Error current_error();

}  // namespace cytomill

#include "client/status.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace cytomill::client {

v1::Error to_error(const grpc::Status& status, const grpc::ClientContext& context,
                   bool cancelled_here) {
  v1::Error error;
  error.set_code(status.error_code());
  error.set_message(status.error_message());
  // gRPC cancels the calls that reach a server in its last moments.
  if (status.error_code() == grpc::CANCELLED && !cancelled_here) {
    error.set_code(grpc::UNAVAILABLE);
    error.set_message("the server dropped the call");
  }
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto hint = trailers.find("grpc-retry-pushback-ms"); hint != trailers.end()) {
    int ms = 0;
    std::from_chars(hint->second.begin(), hint->second.end(), ms);
    error.set_retry_after_ms(std::max(ms, 0));
  }
  if (const auto id = trailers.find("cytomill-request-id"); id != trailers.end()) {
    error.set_request_id(std::string(id->second.begin(), id->second.end()));
  }
  if (const auto limit = trailers.find("cytomill-limit"); limit != trailers.end()) {
    error.set_limit(std::string(limit->second.begin(), limit->second.end()));
  }
  return error;
}

}  // namespace cytomill::client

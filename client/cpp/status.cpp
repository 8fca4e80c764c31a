#include "client/cpp/status.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace cytomill::client {
namespace {

// gRPC cancels the calls that reach a server in its last moments. A proxy that loses its server
// cuts the reply short, with a status that lacks the server's request id.
bool was_dropped(const v1::Error& error) {
  const bool is_fault = error.code() == grpc::UNKNOWN || error.code() == grpc::INTERNAL;
  return error.code() == grpc::CANCELLED || (is_fault && error.request_id().empty());
}

}  // namespace

v1::Error to_error(const grpc::Status& status, const grpc::ClientContext& context,
                   bool cancelled_here) {
  v1::Error error;
  // A proxy may cancel a call that the server has refused. The refusal is then in the details.
  if (status.error_code() != grpc::CANCELLED || status.error_details().empty() ||
      !error.ParseFromString(status.error_details())) {
    error.set_code(status.error_code());
    error.set_message(status.error_message());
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
  if (!cancelled_here && was_dropped(error)) {
    error.set_code(grpc::UNAVAILABLE);
    // The server gives its reason if it drops an upload.
    if (status.error_details().empty()) error.set_message("the server dropped the call");
  }
  return error;
}

}  // namespace cytomill::client

#pragma once

#include <memory>

#include "server/handler.h"
#include "server/open_calls.h"

namespace grpc {
class Service;
}

namespace cytomill {

// ImageProcessor on gRPC's callback API. Both arguments must outlive it.
std::unique_ptr<grpc::Service> make_service(Handler& handler, OpenCalls& calls);

}  // namespace cytomill

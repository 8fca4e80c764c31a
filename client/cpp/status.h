#pragma once

#include <grpcpp/client_context.h>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::client {

// How a call ended, with what its trailers say.
v1::Error to_error(const grpc::Status& status, const grpc::ClientContext& context,
                   bool cancelled_here = false);

}  // namespace cytomill::client

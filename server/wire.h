#pragma once

// Between the API's messages and the server's own types.

#include "core/error.h"
#include "core/shape.h"
#include "cytomill/v1/image_processor.pb.h"
#include "pipeline/program.h"
#include "server/backends.h"
#include "server/config.h"
#include "server/job.h"

namespace cytomill {

// Checks all of a request that does not depend on its images.
Program compile_request(const v1::ProcessRequest& request, const Limits& limits = {});

// Checks the rest, reading only the images' headers. The job borrows the request's bytes.
Job make_job(const v1::ProcessRequest& request, const Backends& backends, const Config& config);

void fill_response(JobResult result, v1::ProcessResponse& response);

// The one place where an error gets its gRPC status code.
v1::Error to_wire(const Error& error);

v1::PixelType to_wire(Type type);

}  // namespace cytomill

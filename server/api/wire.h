#pragma once

// Converts between the API's messages and the server's own types.

#include "core/base/error.h"
#include "core/image/shape.h"
#include "cytomill/v1/image_processor.pb.h"
#include "pipeline/language/program.h"
#include "proto/conversions.h"
#include "server/api/plan_cache.h"
#include "server/backends.h"
#include "server/config.h"
#include "server/scheduling/job.h"

namespace cytomill {

// Checks all of a request that does not depend on its images.
Program compile_request(const v1::ProcessRequest& request, const Config& config);

// Checks a whole request and plans it, reading only the images' headers. The job borrows the
// request's bytes, and the `rest` of its first input's. `plans` must serve only these back ends and
// this configuration.
Job make_job(const v1::ProcessRequest& request, const Backends& backends, const Config& config,
             PlanCache& plans, const Continuation& rest);

void fill_response(JobResult result, v1::ProcessResponse& response);
void fill_models(const ModelList& models, google::protobuf::RepeatedPtrField<v1::ModelInfo>& list);
void fill_table(const std::string& name, const Table& table, v1::Table& message);

// The one place where an error gets its gRPC status code.
v1::Error to_wire(const Error& error);

template <class Message>
void describe_pixels(const std::string& name, const Shape& shape, Message& message) {
  message.set_name(name);
  message.set_width(shape.width);
  message.set_height(shape.height);
  message.set_channels(shape.channels);
  message.set_type(to_wire(shape.type));
}

template <class Message>
void fill_classes(const std::vector<ObjectClass>& classes, Message& column) {
  for (const auto& [name, color] : classes) {
    v1::ObjectClass& message = *column.add_classes();
    message.set_name(name);
    message.set_color(color);
  }
}

}  // namespace cytomill

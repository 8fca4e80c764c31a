#pragma once

// The life of each kind of gRPC call, as events on a completion queue.

#include <grpcpp/completion_queue.h>

#include <memory>

#include "cytomill/v1/image_processor.grpc.pb.h"
#include "server/access.h"
#include "server/handler.h"
#include "server/open_calls.h"

namespace cytomill {

// Messages arrive as bytes, so that a call's token and size are checked before it is parsed.
using RawService = v1::ImageProcessor::WithRawMethod_Process<
    v1::ImageProcessor::WithRawMethod_ProcessStream<v1::ImageProcessor::WithRawMethod_ProcessSlide<
        v1::ImageProcessor::WithRawMethod_Describe<v1::ImageProcessor::Service>>>>;

// Where calls arrive, and what answers them.
struct Site {
  RawService& service;
  grpc::ServerCompletionQueue& queue;
  const Access& access;
  Handler& handler;
  OpenCalls& calls;
};

// Awaits one call of each RPC. Each that arrives awaits the next, until the server shuts down.
void await_calls(const std::shared_ptr<const Site>& site);

// Returns once the queue is shut down and empty. Several threads may share one.
void run_events(grpc::CompletionQueue& queue);

}  // namespace cytomill

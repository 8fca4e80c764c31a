#pragma once

// The life of each kind of gRPC call, as events on a completion queue.

#include <grpcpp/completion_queue.h>

#include <memory>

#include "cytomill/v1/image_processor.grpc.pb.h"
#include "server/api/handler.h"
#include "server/rpc/authenticator.h"
#include "server/rpc/open_calls.h"
#include "server/rpc/uploads.h"

namespace cytomill {

// ImageProcessor, with each method as a stream of bytes. A unary call is the same on the wire, but
// gRPC would announce it only once its whole message had arrived.
class RawService final : public v1::ImageProcessor::Service {
 public:
  using Stream = grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

  RawService();

  // `tag` comes out of the queue when such a call begins.
  void request(Rpc rpc, grpc::ServerContext& context, Stream& stream,
               grpc::ServerCompletionQueue& queue, void* tag);
};

// What every call needs: where it arrives, and what checks and answers it.
struct CallDependencies {
  RawService& service;
  grpc::ServerCompletionQueue& queue;
  const Authenticator& authenticator;
  Handler& handler;
  OpenCalls& calls;
  Uploads& uploads;
};

// Awaits one call of each RPC. Each that arrives awaits the next, until the server shuts down.
void await_calls(const std::shared_ptr<const CallDependencies>& deps);

// Handles a completion queue's events, until it is shut down and empty. Several threads may share
// one.
void run_events(grpc::CompletionQueue& queue);

}  // namespace cytomill

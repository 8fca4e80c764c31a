#include "server/handler.h"

#include <fmt/core.h>
#include <grpcpp/support/status_code_enum.h>

#include <limits>
#include <utility>

#include "core/status_name.h"
#include "server/describe.h"
#include "server/log.h"
#include "server/wire.h"

namespace cytomill {
namespace {

std::size_t image_bytes(const v1::ProcessRequest& request) {
  std::size_t bytes = 0;
  for (const v1::Input& input : request.inputs()) {
    bytes += input.encoded().size() + input.raw().data().size();
  }
  return bytes;
}

v1::Error failure_of(const Error& error, const CallState& call) {
  // A client that gives up at its deadline cancels the call, by its own clock.
  constexpr std::chrono::milliseconds kClockSlack(20);
  v1::Error status = to_wire(error);
  if (error.code() == ErrorCode::kCancelled &&
      std::chrono::system_clock::now() + kClockSlack >= call.deadline) {
    status.set_code(grpc::DEADLINE_EXCEEDED);
  }
  return status;
}

v1::Error deliver(JobResult result, v1::ProcessResponse& response) {
  constexpr std::size_t kLargestMessage = std::numeric_limits<int>::max();
  try {
    fill_response(std::move(result), response);
    if (response.ByteSizeLong() < kLargestMessage) return {};
    throw Error(ErrorCode::kInvalidArgument,
                "the reply would pass protobuf's limit of 2 GiB; ask for fewer outputs");
  } catch (const std::exception&) {
    response.Clear();
    return to_wire(current_error());
  }
}

}  // namespace

void Handler::process(const v1::ProcessRequest& request, v1::ProcessResponse& response,
                      const CallState& call, const Done& done) {
  const double start_ms = now_ms();
  metrics_.count_received(image_bytes(request));
  const auto finish = [this, &request, &response, &call, start_ms, done](JobOutcome outcome) {
    v1::Error status;
    if (auto* result = std::get_if<JobResult>(&outcome)) {
      metrics_.count_result(*result);
      response.set_total_ms(now_ms() - start_ms);
      status = deliver(std::move(*result), response);
    } else {
      status = failure_of(std::get<Error>(outcome), call);
    }
    response.set_id(request.id());
    done(conclude(call.rpc, start_ms, std::move(status)));
  };
  try {
    Job job = make_job(request, backends_, config_);
    job.cancelled = &call.cancelled;
    scheduler_.submit(std::move(job), finish);
  } catch (const std::exception&) {
    finish(current_error());
  }
}

v1::Error Handler::describe(const v1::DescribeRequest& request, v1::DescribeResponse& response) {
  const double start_ms = now_ms();
  try {
    if (request.check().has_pipeline()) {
      compile_request(request.check());
      static_cast<void>(backends_.find(request.check().backend()));
    }
    response = describe_server(backends_, config_);
    return conclude(Rpc::kDescribe, start_ms, {});
  } catch (const std::exception&) {
    return conclude(Rpc::kDescribe, start_ms, to_wire(current_error()));
  }
}

v1::Error Handler::turn_away(Rpc rpc) {
  return conclude(rpc, now_ms(),
                  to_wire(Error(ErrorCode::kShuttingDown, "the server is shutting down")));
}

v1::Error Handler::conclude(Rpc rpc, double start_ms, v1::Error status) {
  metrics_.count_request(rpc, status.code(), (now_ms() - start_ms) / 1000);
  if (status.code() != grpc::OK) {
    log(status.code() == grpc::INTERNAL ? LogLevel::kError : LogLevel::kDebug,
        fmt::format("request failed with {}: {}", status_name(status.code()), status.message()));
  }
  return status;
}

}  // namespace cytomill

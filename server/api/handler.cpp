#include "server/api/handler.h"

#include <grpcpp/support/status_code_enum.h>

#include <limits>
#include <memory>
#include <utility>

#include "core/base/refuse.h"
#include "server/api/describe.h"
#include "server/api/wire.h"
#include "server/api/wire_input.h"
#include "server/api/wire_message.h"
#include "server/api/wire_spatial.h"

namespace cytomill {
namespace {

std::size_t image_bytes(const v1::ProcessRequest& request) {
  std::size_t bytes = 0;
  for (const v1::Input& input : request.inputs()) {
    bytes += input.encoded().size() + input.raw().data().size();
    for (const std::string& file : input.files().encoded()) bytes += file.size();
  }
  return bytes;
}

// A client that gives up at its deadline cancels the call, by its own clock.
Error with_cause(const Error& error, const CallState& call) {
  constexpr double kClockSlackMs = 20;
  const bool expired =
      error.code() == ErrorCode::kCancelled && now_ms() + kClockSlackMs >= call.deadline_ms;
  return expired ? expired_error() : error;
}

}  // namespace

Handler::Handler(const Config& config, const Backends& backends, Scheduler& scheduler,
                 SlideService& slides, Metrics& metrics, std::function<void()> on_device_lost)
    : config_(config),
      backends_(backends),
      scheduler_(scheduler),
      slides_(slides),
      metrics_(metrics),
      on_device_lost_(std::move(on_device_lost)) {}

void Handler::process(grpc::ByteBuffer& message, const CallState& call, Done done) {
  const auto request = std::make_shared<v1::ProcessRequest>();
  const auto jpeg = std::make_shared<JpegInPlace>();
  const JobDone finish = [this, request, jpeg, arrival = arrive(call),
                          done = std::move(done)](JobOutcome outcome) {
    const std::string id = request->id();
    // Admission no longer counts its bytes, and `finish` may outlive the call.
    v1::ProcessRequest().Swap(request.get());
    *jpeg = {};
    done(answer(arrival, id, std::move(outcome)));
  };
  try {
    const std::size_t message_bytes = message.Length();
    parse_message(message, *request, *jpeg);
    metrics_.count_received(image_bytes(*request) + jpeg->rest().bytes);
    Job job = make_job(*request, backends_, config_, plans_, jpeg->rest());
    job.message_bytes = message_bytes;
    job.client = call.client;
    job.deadline_ms = call.deadline_ms;
    job.cancelled = &call.cancelled;
    scheduler_.submit(std::move(job), finish);
  } catch (const std::exception&) {
    finish(current_error());
  }
}

Reply Handler::answer(const Arrival& arrival, const std::string& client_id, JobOutcome outcome) {
  constexpr std::size_t kLargestMessage = std::numeric_limits<int>::max();
  v1::ProcessResponse labelled;
  labelled.set_id(client_id);
  Reply reply;
  std::optional<Error> error;
  if (auto* result = std::get_if<JobResult>(&outcome)) {
    try {
      metrics_.count_result(*result);
      Admission::Ticket ticket = std::move(result->ticket);
      v1::ProcessResponse response = labelled;
      response.set_request_id(arrival.request_id);
      response.set_total_ms(now_ms() - arrival.start_ms);
      fill_response(std::move(*result), response);
      if (response.ByteSizeLong() >= kLargestMessage) {
        refuse("the reply would pass protobuf's limit of 2 GiB; ask for fewer outputs");
      }
      reply.message = serialise(response);
      ticket.hold_reply(reply.message.Length());
      reply.ticket = std::move(ticket);
    } catch (const std::exception&) {
      error = current_error();
    }
  } else {
    error = with_cause(std::get<Error>(outcome), arrival.call);
  }
  reply.status = record_outcome(arrival, client_id, error);
  if (error && arrival.call.rpc == Rpc::kProcessStream) {
    *labelled.mutable_error() = reply.status;
    reply.message = serialise(labelled);
  }
  return reply;
}

void Handler::process_slide(SlideStream& stream, const CallState& call, Done done) {
  const SlideService::Done finish = [this, arrival = arrive(call), done = std::move(done)](
                                        v1::ProcessResponse summary,
                                        const std::optional<Error>& error) {
    if (error) {
      done({record_outcome(arrival, summary.id(), with_cause(*error, arrival.call))});
      return;
    }
    summary.set_request_id(arrival.request_id);
    summary.set_total_ms(now_ms() - arrival.start_ms);
    v1::SlideResponse response;
    *response.mutable_summary() = std::move(summary);
    done({record_outcome(arrival, response.summary().id(), std::nullopt), serialise(response)});
  };
  try {
    slides_.submit(stream, call, finish);
  } catch (const Error& error) {
    finish({}, error);
  }
}

Reply Handler::describe(grpc::ByteBuffer& message, const CallState& call) {
  const Arrival arrival = arrive(call);
  try {
    v1::DescribeRequest request;
    parse_message(message, request);
    std::optional<Program> program;
    if (request.check().has_pipeline()) {
      program = compile_request(request.check(), config_);
      static_cast<void>(backends_.find(request.check().backend()));
      check_plane_choices(request.check(), program->inputs);
    }
    v1::DescribeResponse description =
        describe_server(backends_, config_, request.check().pipeline());
    if (program) describe_outputs(*program, spatial_request_of(request.check()), description);
    const grpc::ByteBuffer response = serialise(description);
    return {record_outcome(arrival, "", std::nullopt), response};
  } catch (const std::exception&) {
    return {record_outcome(arrival, "", current_error())};
  }
}

v1::Error Handler::reject(const CallState& call, const Error& error) {
  return record_outcome(arrive(call), "", with_cause(error, call));
}

Handler::Arrival Handler::arrive(const CallState& call) {
  return {call, log_.new_id(), now_ms()};
}

v1::Error Handler::record_outcome(const Arrival& arrival, std::string_view client_id,
                                  const std::optional<Error>& error) {
  v1::Error status = error ? to_wire(*error) : v1::Error();
  status.set_request_id(arrival.request_id);
  const double ms = now_ms() - arrival.start_ms;
  metrics_.count_request(arrival.call.rpc, status.code(), ms / 1000);
  log_.record({.request_id = arrival.request_id,
               .client_id = client_id,
               .rpc = rpc_name(arrival.call.rpc),
               .peer = arrival.call.peer,
               .status = status.code(),
               .error = status.message(),
               .ms = ms});
  if (error && error->code() == ErrorCode::kDeviceLost) on_device_lost_();
  return status;
}

}  // namespace cytomill

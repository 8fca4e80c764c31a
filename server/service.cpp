#include "server/service.h"

#include <deque>
#include <mutex>
#include <string>
#include <utility>

#include "cytomill/v1/image_processor.grpc.pb.h"

namespace cytomill {
namespace {

using StreamReactor = grpc::ServerBidiReactor<v1::ProcessRequest, v1::ProcessResponse>;

grpc::Status to_status(const v1::Error& error, grpc::CallbackServerContext& context) {
  if (error.retry_after_ms() > 0) {
    context.AddTrailingMetadata("grpc-retry-pushback-ms", std::to_string(error.retry_after_ms()));
  }
  return {static_cast<grpc::StatusCode>(error.code()), error.message()};
}

grpc::ServerUnaryReactor* finish_now(const v1::Error& error, grpc::CallbackServerContext& context) {
  grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
  reactor->Finish(to_status(error, context));
  return reactor;
}

class UnaryCall final : public grpc::ServerUnaryReactor, public OpenCall {
 public:
  UnaryCall(const grpc::CallbackServerContext& context, OpenCalls& calls)
      : calls_(calls), state_{Rpc::kProcess, context.deadline()} {}

  [[nodiscard]] const CallState& state() const { return state_; }

  void OnCancel() override { state_.cancelled = true; }
  void OnDone() override { calls_.remove(this); }

 private:
  OpenCalls& calls_;
  CallState state_;
};

// Reads ahead while few enough requests are unanswered, and writes each reply when it is ready.
class StreamCall final : public StreamReactor,
                         public OpenCall,
                         public std::enable_shared_from_this<StreamCall> {
 public:
  StreamCall(const grpc::CallbackServerContext& context, Handler& handler, OpenCalls& calls)
      : handler_(handler), calls_(calls), state_{Rpc::kProcessStream, context.deadline()} {}

  void start() {
    update([] {});
  }

  void wind_down() override {
    update([&] { winding_down_ = true; });
  }

  void OnReadDone(bool ok) override {
    std::shared_ptr<Exchange> exchange;
    update([&] {
      exchange = std::exchange(reading_, nullptr);
      if (!ok) all_read_ = true;
      if (!ok || finished_) exchange = nullptr;
      if (exchange) ++unanswered_;
    });
    if (!exchange) return;
    handler_.process(exchange->request, exchange->response, state_,
                     [self = shared_from_this(), exchange](const v1::Error& error) {
                       if (error.code() != grpc::OK) *exchange->response.mutable_error() = error;
                       // Admission no longer counts the request's bytes.
                       v1::ProcessRequest().Swap(&exchange->request);
                       self->update([&] { self->replies_.push_back(exchange); });
                     });
  }

  void OnWriteDone(bool ok) override {
    update([&] {
      writing_ = nullptr;
      --unanswered_;
      if (!ok) state_.cancelled = true;
    });
  }

  void OnCancel() override {
    update([&] { state_.cancelled = true; });
  }

  void OnDone() override { calls_.remove(this); }

 private:
  // Enough to fill the decoder's batches. It also bounds the replies that a slow reader can pile
  // up.
  static constexpr int kMostUnanswered = 64;

  struct Exchange {
    v1::ProcessRequest request;
    v1::ProcessResponse response;
  };

  // Changes the state, and starts whatever that makes possible. gRPC never runs a reaction inside
  // the call that starts it, so the lock can be held throughout.
  template <class Change>
  void update(const Change& change) {
    const std::shared_ptr<StreamCall> alive_until_unlocked = shared_from_this();
    const std::scoped_lock lock(mutex_);
    change();
    if (finished_) return;
    if (state_.cancelled) {
      unanswered_ -= static_cast<int>(replies_.size());
      replies_.clear();
    }
    if (!writing_ && !replies_.empty()) {
      writing_ = std::move(replies_.front());
      replies_.pop_front();
      StartWrite(&writing_->response);
    }
    const bool wants_more = !all_read_ && !winding_down_ && !state_.cancelled;
    if (wants_more && !reading_ && unanswered_ < kMostUnanswered) {
      reading_ = std::make_shared<Exchange>();
      StartRead(&reading_->request);
    }
    if (!wants_more && unanswered_ == 0) {
      finished_ = true;
      Finish(final_status());
    }
  }

  [[nodiscard]] grpc::Status final_status() const {
    if (state_.cancelled) return grpc::Status::CANCELLED;
    if (all_read_) return grpc::Status::OK;
    return {grpc::UNAVAILABLE, "the server is shutting down"};
  }

  Handler& handler_;
  OpenCalls& calls_;
  CallState state_;
  std::mutex mutex_;
  std::shared_ptr<Exchange> reading_;
  std::shared_ptr<Exchange> writing_;
  std::deque<std::shared_ptr<Exchange>> replies_;
  int unanswered_ = 0;  // Read, and not yet written.
  bool all_read_ = false;
  bool winding_down_ = false;
  bool finished_ = false;
};

class RefusedStream final : public StreamReactor {
 public:
  explicit RefusedStream(const grpc::Status& status) { Finish(status); }
  void OnDone() override { delete this; }
};

class Service final : public v1::ImageProcessor::CallbackService {
 public:
  Service(Handler& handler, OpenCalls& calls) : handler_(handler), calls_(calls) {}

  grpc::ServerUnaryReactor* Process(grpc::CallbackServerContext* context,
                                    const v1::ProcessRequest* request,
                                    v1::ProcessResponse* response) override {
    const auto call = std::make_shared<UnaryCall>(*context, calls_);
    if (!calls_.add(call)) return finish_now(handler_.turn_away(Rpc::kProcess), *context);
    handler_.process(*request, *response, call->state(), [call, context](const v1::Error& error) {
      call->Finish(to_status(error, *context));
    });
    return call.get();
  }

  StreamReactor* ProcessStream(grpc::CallbackServerContext* context) override {
    const auto call = std::make_shared<StreamCall>(*context, handler_, calls_);
    if (!calls_.add(call)) {
      return new RefusedStream(to_status(handler_.turn_away(Rpc::kProcessStream), *context));
    }
    call->start();
    return call.get();
  }

  grpc::ServerUnaryReactor* Describe(grpc::CallbackServerContext* context,
                                     const v1::DescribeRequest* request,
                                     v1::DescribeResponse* response) override {
    return finish_now(handler_.describe(*request, *response), *context);
  }

 private:
  Handler& handler_;
  OpenCalls& calls_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_service(Handler& handler, OpenCalls& calls) {
  return std::make_unique<Service>(handler, calls);
}

}  // namespace cytomill

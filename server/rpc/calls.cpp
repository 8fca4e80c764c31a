#include "server/rpc/calls.h"

#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "server/api/wire.h"

namespace cytomill {
namespace {

// A tag on the queue, which runs once and is then deleted.
using Event = std::function<void(bool ok)>;

// A call lives for as long as an event or a job refers to it.
class Call : public OpenCall, public std::enable_shared_from_this<Call> {
 public:
  Call(std::shared_ptr<const CallDependencies> deps, Rpc rpc)
      : deps_(std::move(deps)), state_{rpc}, upload_{rpc} {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() override { deps_->calls.remove(this); }

  static void await(const std::shared_ptr<const CallDependencies>& deps, Rpc rpc);

  void cancel_if_unread_since(double time_ms) override {
    if (sending_since_ms_ < time_ms) context_.TryCancel();
  }

 protected:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  virtual void begin() = 0;
  virtual void on_cancel() {}

  template <class Reaction>
  Event* then(const Reaction& react) {
    return new Event([alive = shared_from_this(), react](bool ok) { react(ok); });
  }

  // Calls react(ok, refusal) once a message has come, or will not. The refusal is that of
  // cut_off().
  template <class Reaction>
  void receive(grpc::ByteBuffer& message, const Reaction& react) {
    deps_->uploads.begin(upload_);
    stream_.Read(&message, then([this, &message, react](bool ok) {
      react(ok, deps_->uploads.end(upload_, ok ? message.Length() : 0));
    }));
  }

  // Whether the caller is the first to ask, and so must finish the call.
  bool may_finish() { return !is_finished_.exchange(true); }

  // HAProxy cancels a call that is refused before its request has ended. gRPC then replaces the
  // status, but keeps its details. With these two fields, an Error is a google.rpc.Status.
  void finish_with(const v1::Error& error) {
    v1::Error details;
    details.set_code(error.code());
    details.set_message(error.message());
    const grpc::Status status = to_status(error);
    sending_since_ms_ = now_ms();
    stream_.Finish({status.error_code(), status.error_message(), details.SerializeAsString()},
                   then([](bool) {}));
  }

  void finish_with(const Reply& reply) {
    if (reply.status.code() != grpc::OK) {
      finish_with(reply.status);
      return;
    }
    sending_since_ms_ = now_ms();
    stream_.WriteAndFinish(reply.message, {}, grpc::Status::OK, then([](bool) {}));
  }

  // Counts, logs and finishes a call that no handler has.
  void reject(const Error& error) {
    if (may_finish()) finish_with(deps_->handler.reject(state_, error));
  }

  [[nodiscard]] std::string_view header(const char* name) const {
    const auto found = context_.client_metadata().find(name);
    if (found == context_.client_metadata().end()) return {};
    return {found->second.data(), found->second.size()};
  }

  grpc::Status to_status(const v1::Error& error) {
    if (error.code() == grpc::OK) return grpc::Status::OK;
    context_.AddTrailingMetadata("cytomill-request-id", error.request_id());
    if (!error.limit().empty()) context_.AddTrailingMetadata("cytomill-limit", error.limit());
    if (error.code() == grpc::RESOURCE_EXHAUSTED) {
      // A negative time tells gRPC's own retry policies not to try again.
      const int pause_ms = error.retry_after_ms() > 0 ? error.retry_after_ms() : -1;
      context_.AddTrailingMetadata("grpc-retry-pushback-ms", std::to_string(pause_ms));
    }
    return {static_cast<grpc::StatusCode>(error.code()), error.message()};
  }

  std::shared_ptr<const CallDependencies> deps_;
  grpc::ServerContext context_;
  RawService::Stream stream_{&context_};
  CallState state_;
  Upload upload_;
  std::atomic<double> sending_since_ms_ = kNever;

 private:
  void arrive() {
    await(deps_, state_.rpc);
    state_.peer = context_.peer();
    upload_.peer = peer_key(state_.peer);
    upload_.call = weak_from_this();
    // A proxy may carry many users' streams on one connection.
    const bool is_stream = state_.rpc == Rpc::kProcessStream || state_.rpc == Rpc::kProcessSlide;
    state_.client = is_stream ? std::hash<Call*>()(this) : std::hash<std::string>()(state_.peer);
    if (context_.deadline() != std::chrono::system_clock::time_point::max()) {
      const std::chrono::duration<double, std::milli> left =
          context_.deadline() - std::chrono::system_clock::now();
      state_.deadline_ms = now_ms() + left.count();
    }
    try {
      deps_->authenticator.check(header("authorization"));
      deps_->calls.add(shared_from_this());
    } catch (const Error& error) {
      reject(error);
      return;
    }
    begin();
  }

  std::atomic<bool> is_finished_ = false;
};

class UnaryCall final : public Call {
 public:
  using Call::Call;

  void cut_off(const Error& reason) override { reject(reason); }

 private:
  void begin() override {
    try {
      // A proxy may lose a refusal that comes while the request is on its way.
      if (state_.rpc == Rpc::kProcess && header("x-forwarded-for").empty())
        deps_->handler.check_room_for_request(state_);
    } catch (const Error& error) {
      deps_->uploads.discard(upload_);
      reject(error);
      return;
    }
    receive(message_, [this](bool ok, const std::optional<Error>& refusal) {
      if (refusal || !ok) {
        reject(refusal.value_or(
            Error(ErrorCode::kCancelled,
                  "the request did not arrive whole, or is over --max-message-bytes")));
      } else if (state_.rpc == Rpc::kDescribe) {
        finish_with(deps_->handler.describe(message_, state_));
      } else {
        deps_->handler.process(message_, state_, [this, alive = shared_from_this()](Reply reply) {
          ticket_ = std::move(reply.ticket);
          finish_with(reply);
        });
      }
    });
  }

  grpc::ByteBuffer message_;
  Admission::Ticket ticket_;
};

// Reads ahead while it is within its share of the server, and writes each reply when it is ready.
class StreamCall final : public Call {
 public:
  using Call::Call;

  void wind_down() override {
    update([&] { winding_down_ = true; });
  }

  // Waiting for the replies that are owed would let the message go on arriving.
  void cut_off(const Error& reason) override {
    const v1::Error status = deps_->handler.reject(state_, reason);
    update([&] {
      if (unanswered_ > 0) {
        context_.TryCancel();
      } else if (!std::exchange(finished_, true)) {
        finish_with(status);
      }
    });
  }

 private:
  // Enough to fill the decoders' batches.
  static constexpr int kMostUnanswered = 64;

  void begin() override {
    update([&] { begun_ = true; });
  }

  void on_cancel() override {
    update([] {});
  }

  void on_read(bool ok) {
    bool accepted = false;
    update([&] {
      all_read_ = !ok;
      accepted = ok && !finished_;
      if (accepted) ++unanswered_;
    });
    if (!accepted) return;
    deps_->handler.process(message_, state_, [this, alive = shared_from_this()](Reply reply) {
      update([&] { replies_.push_back(std::move(reply)); });
    });
    // Only now does its share include this request.
    update([&] { reading_ = false; });
  }

  void on_written(bool ok) {
    update([&] {
      writing_.reset();
      sending_since_ms_ = kNever;
      --unanswered_;
      if (!ok) state_.cancelled = true;
    });
  }

  // Changes the state, and starts whatever that makes possible.
  template <class Change>
  void update(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change();
    if (!begun_ || finished_) return;
    if (state_.cancelled) {
      unanswered_ -= static_cast<int>(replies_.size());
      replies_.clear();
    }
    if (!writing_ && !replies_.empty()) {
      writing_ = std::move(replies_.front());
      replies_.pop_front();
      sending_since_ms_ = now_ms();
      stream_.Write(writing_->message, then([this](bool ok) { on_written(ok); }));
    }
    const bool wants_more = !all_read_ && !winding_down_ && !state_.cancelled;
    if (wants_more && !reading_ && unanswered_ < kMostUnanswered &&
        deps_->handler.is_within_share(state_)) {
      reading_ = true;
      receive(message_, [this](bool ok, const std::optional<Error>& refusal) {
        if (!refusal) on_read(ok);
      });
    }
    if (!wants_more && unanswered_ == 0) {
      finished_ = true;
      stream_.Finish(final_status(), then([](bool) {}));
    }
  }

  [[nodiscard]] grpc::Status final_status() const {
    if (state_.cancelled) return grpc::Status::CANCELLED;
    if (all_read_) return grpc::Status::OK;
    return {grpc::UNAVAILABLE, "the server is shutting down"};
  }

  grpc::ByteBuffer message_;
  std::mutex mutex_;
  std::optional<Reply> writing_;
  std::deque<Reply> replies_;
  int unanswered_ = 0;  // Read, and not yet written.
  bool begun_ = false;
  bool reading_ = false;
  bool all_read_ = false;
  bool winding_down_ = false;
  bool finished_ = false;
};

// The slide's own threads read and write, and wait for each to end.
class SlideCall final : public Call, private SlideStream {
 public:
  using Call::Call;

  // This ends the wait in read(), which then throws, so the slide's thread counts and logs it.
  void cut_off(const Error& reason) override {
    if (may_finish()) finish_with(to_wire(reason));
  }

 private:
  void begin() override {
    deps_->handler.process_slide(*this, state_,
                                 [this, alive = shared_from_this()](const Reply& reply) {
                                   if (may_finish()) finish_with(reply);
                                 });
  }

  void invite_upload() override {
    send([&](Event* ended) { stream_.SendInitialMetadata(ended); });
  }

  bool read(grpc::ByteBuffer& message) override {
    const auto outcome = std::make_shared<std::promise<std::pair<bool, std::optional<Error>>>>();
    receive(message, [outcome](bool ok, const std::optional<Error>& refusal) {
      outcome->set_value({ok, refusal});
    });
    const auto [ok, refusal] = outcome->get_future().get();
    if (refusal) throw Error(*refusal);
    return ok;
  }

  bool write(const grpc::ByteBuffer& message, bool may_wait) override {
    grpc::WriteOptions options;
    if (may_wait) options.set_buffer_hint();
    return send([&](Event* ended) { stream_.Write(message, options, ended); });
  }

  template <class Start>
  bool send(const Start& start) {
    const std::scoped_lock lock(mutex_);
    const auto outcome = std::make_shared<std::promise<bool>>();
    sending_since_ms_ = now_ms();
    start(then([outcome](bool ok) { outcome->set_value(ok); }));
    const bool ok = outcome->get_future().get();
    sending_since_ms_ = kNever;
    return ok;
  }

  std::mutex mutex_;
};

void Call::await(const std::shared_ptr<const CallDependencies>& deps, Rpc rpc) {
  std::shared_ptr<Call> owner;
  if (rpc == Rpc::kProcessStream) {
    owner = std::make_shared<StreamCall>(deps, rpc);
  } else if (rpc == Rpc::kProcessSlide) {
    owner = std::make_shared<SlideCall>(deps, rpc);
  } else {
    owner = std::make_shared<UnaryCall>(deps, rpc);
  }
  Call* call = owner.get();
  Event* ended = call->then([call](bool) {
    if (!call->context_.IsCancelled()) return;
    call->state_.cancelled = true;
    call->on_cancel();
  });
  call->context_.AsyncNotifyWhenDone(ended);
  deps->service.request(rpc, call->context_, call->stream_, deps->queue,
                        call->then([call, ended](bool ok) {
                          if (ok) {
                            call->arrive();
                          } else {
                            delete ended;  // gRPC reports the end only of a call that began.
                          }
                        }));
}

}  // namespace

// Rpc lists the methods in the order of the proto file, which is how gRPC numbers them.
RawService::RawService() {
  for (int method = 0; method < std::ssize(kRpcNames); ++method) {
    MarkMethodStreamed(method, nullptr);
    MarkMethodRaw(method);
  }
}

void RawService::request(Rpc rpc, grpc::ServerContext& context, Stream& stream,
                         grpc::ServerCompletionQueue& queue, void* tag) {
  RequestAsyncBidiStreaming(static_cast<int>(rpc), &context, &stream, &queue, &queue, tag);
}

void await_calls(const std::shared_ptr<const CallDependencies>& deps) {
  for (const Rpc rpc : {Rpc::kProcess, Rpc::kProcessStream, Rpc::kProcessSlide, Rpc::kDescribe})
    Call::await(deps, rpc);
}

void run_events(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) {
    const std::unique_ptr<Event> event(static_cast<Event*>(tag));
    (*event)(ok);
  }
}

}  // namespace cytomill

#include "server/calls.h"

#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace cytomill {
namespace {

// A tag on the queue, which runs once and is then deleted.
using Event = std::function<void(bool ok)>;

// A call lives for as long as an event or a job refers to it.
class Call : public OpenCall, public std::enable_shared_from_this<Call> {
 public:
  Call(std::shared_ptr<const Site> site, Rpc rpc) : site_(std::move(site)), state_{rpc} {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() override { site_->calls.remove(this); }

  static void await(const std::shared_ptr<const Site>& site, Rpc rpc);

  void cancel_if_unread_since(double time_ms) override {
    if (sending_since_ms_ < time_ms) context_.TryCancel();
  }

 protected:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  virtual void request(Event* arrived) = 0;
  virtual void begin() = 0;
  virtual void refuse(const grpc::Status& status) = 0;
  virtual void on_cancel() {}

  template <class Reaction>
  Event* then(const Reaction& react) {
    return new Event([alive = shared_from_this(), react](bool ok) { react(ok); });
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

  std::shared_ptr<const Site> site_;
  grpc::ServerContext context_;
  CallState state_;
  std::atomic<double> sending_since_ms_ = kNever;

 private:
  void arrive() {
    await(site_, state_.rpc);
    state_.peer = context_.peer();
    // A proxy may carry many users' streams on one connection.
    const bool is_stream = state_.rpc == Rpc::kProcessStream || state_.rpc == Rpc::kProcessSlide;
    state_.client = is_stream ? std::hash<Call*>()(this) : std::hash<std::string>()(state_.peer);
    if (context_.deadline() != std::chrono::system_clock::time_point::max()) {
      const std::chrono::duration<double, std::milli> left =
          context_.deadline() - std::chrono::system_clock::now();
      state_.deadline_ms = now_ms() + left.count();
    }
    try {
      site_->access.check(header("authorization"));
      site_->calls.add(shared_from_this());
    } catch (const Error& error) {
      refuse(to_status(site_->handler.turn_away(state_, error)));
      return;
    }
    begin();
  }

  [[nodiscard]] std::string_view header(const char* name) const {
    const auto found = context_.client_metadata().find(name);
    if (found == context_.client_metadata().end()) return {};
    return {found->second.data(), found->second.size()};
  }
};

class UnaryCall final : public Call {
 public:
  using Call::Call;

 private:
  void request(Event* arrived) override {
    grpc::ServerCompletionQueue* queue = &site_->queue;
    if (state_.rpc == Rpc::kProcess) {
      site_->service.RequestProcess(&context_, &message_, &writer_, queue, queue, arrived);
    } else {
      site_->service.RequestDescribe(&context_, &message_, &writer_, queue, queue, arrived);
    }
  }

  void begin() override {
    if (state_.rpc == Rpc::kDescribe) {
      send(site_->handler.describe(message_, state_));
      return;
    }
    site_->handler.process(message_, state_, [this, alive = shared_from_this()](Reply reply) {
      send(std::move(reply));
    });
  }

  void send(Reply reply) {
    ticket_ = std::move(reply.ticket);
    sending_since_ms_ = now_ms();
    writer_.Finish(reply.message, to_status(reply.status), then([](bool) {}));
  }

  void refuse(const grpc::Status& status) override {
    message_.Clear();
    writer_.FinishWithError(status, then([](bool) {}));
  }

  grpc::ByteBuffer message_;
  Admission::Ticket ticket_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer_{&context_};
};

// Reads ahead while it is within its share of the server, and writes each reply when it is ready.
class StreamCall final : public Call {
 public:
  using Call::Call;

  void wind_down() override {
    update([&] { winding_down_ = true; });
  }

 private:
  // Enough to fill the decoders' batches.
  static constexpr int kMostUnanswered = 64;

  void request(Event* arrived) override {
    site_->service.RequestProcessStream(&context_, &stream_, &site_->queue, &site_->queue, arrived);
  }

  void begin() override {
    update([&] { begun_ = true; });
  }

  void refuse(const grpc::Status& status) override {
    stream_.Finish(status, then([](bool) {}));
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
    site_->handler.process(message_, state_, [this, alive = shared_from_this()](Reply reply) {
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
        site_->handler.is_within_share(state_)) {
      reading_ = true;
      stream_.Read(&message_, then([this](bool ok) { on_read(ok); }));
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

  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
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
class SlideCall final : public Call, private SlideLink {
 public:
  using Call::Call;

 private:
  void request(Event* arrived) override {
    site_->service.RequestProcessSlide(&context_, &stream_, &site_->queue, &site_->queue, arrived);
  }

  void begin() override {
    site_->handler.process_slide(
        *this, state_, [this, alive = shared_from_this()](const Reply& reply) {
          if (reply.status.code() != grpc::OK) {
            refuse(to_status(reply.status));
            return;
          }
          sending_since_ms_ = now_ms();
          stream_.WriteAndFinish(reply.message, {}, grpc::Status::OK, then([](bool) {}));
        });
  }

  // HAProxy cancels a call that is refused before its request has ended. gRPC then replaces the
  // status, but keeps its details. With these two fields, an Error is a google.rpc.Status.
  void refuse(const grpc::Status& status) override {
    v1::Error details;
    details.set_code(status.error_code());
    details.set_message(status.error_message());
    stream_.Finish({status.error_code(), status.error_message(), details.SerializeAsString()},
                   then([](bool) {}));
  }

  void invite_upload() override {
    wait_for([&](Event* ended) { stream_.SendInitialMetadata(ended); });
  }

  bool read(grpc::ByteBuffer& message) override {
    return wait_for([&](Event* ended) { stream_.Read(&message, ended); });
  }

  bool write(const grpc::ByteBuffer& message) override {
    return wait_for([&](Event* ended) { stream_.Write(message, ended); });
  }

  // An upload that stalls is cancelled as a reply that is left unread is.
  template <class Start>
  bool wait_for(const Start& start) {
    const std::scoped_lock lock(mutex_);
    const auto outcome = std::make_shared<std::promise<bool>>();
    sending_since_ms_ = now_ms();
    start(then([outcome](bool ok) { outcome->set_value(ok); }));
    const bool ok = outcome->get_future().get();
    sending_since_ms_ = kNever;
    return ok;
  }

  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  std::mutex mutex_;
};

void Call::await(const std::shared_ptr<const Site>& site, Rpc rpc) {
  std::shared_ptr<Call> owner;
  if (rpc == Rpc::kProcessStream) {
    owner = std::make_shared<StreamCall>(site, rpc);
  } else if (rpc == Rpc::kProcessSlide) {
    owner = std::make_shared<SlideCall>(site, rpc);
  } else {
    owner = std::make_shared<UnaryCall>(site, rpc);
  }
  Call* call = owner.get();
  Event* ended = call->then([call](bool) {
    if (!call->context_.IsCancelled()) return;
    call->state_.cancelled = true;
    call->on_cancel();
  });
  call->context_.AsyncNotifyWhenDone(ended);
  call->request(call->then([call, ended](bool ok) {
    if (ok) {
      call->arrive();
    } else {
      delete ended;  // gRPC reports the end only of a call that began.
    }
  }));
}

}  // namespace

void await_calls(const std::shared_ptr<const Site>& site) {
  for (const Rpc rpc : {Rpc::kProcess, Rpc::kProcessStream, Rpc::kProcessSlide, Rpc::kDescribe})
    Call::await(site, rpc);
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

#include "server/slides/slide_service.h"

#include <algorithm>
#include <utility>

#include "core/base/refuse.h"
#include "server/api/wire_message.h"
#include "server/api/wire_slide.h"
#include "server/slides/scheduled_tiles.h"

namespace cytomill {
namespace {

std::optional<v1::SlideRequest> next_request(SlideLink& link) {
  grpc::ByteBuffer message;
  if (!link.read(message)) return std::nullopt;
  v1::SlideRequest request;
  parse_message(message, request);
  return request;
}

slide::Bounds bounds_of(const Config& config) {
  slide::Bounds bounds{config.limits, config.max_pixels, config.max_slide_pixels,
                       config.max_slide_objects, config.workers};
  bounds.tile_bytes = std::min(bounds.tile_bytes, config.max_queue_bytes / 2 / config.max_slides);
  return bounds;
}

}  // namespace

SlideDesk::SlideDesk(const Config& config, const Backends& backends, Scheduler& scheduler,
                     Metrics& metrics)
    : config_(config),
      backends_(backends),
      scheduler_(scheduler),
      metrics_(metrics),
      spool_(config.spool_dir, config.spool_bytes) {
  std::map<std::string_view, int> lanes;
  for (const BackendOptions& options : backends.all())
    lanes[options.backend->name()] += options.lanes;
  for (const auto& [name, count] : lanes) lanes_.try_emplace(name, std::max(count - 1, 1));
  for (int i = 0; i < config.max_slides; ++i) {
    threads_.emplace_back([this] {
      for (;;) {
        const std::vector<Visit> visits = waiting_.pop([](std::size_t) { return 1; });
        if (visits.empty()) return;
        attend(visits.front());
      }
    });
  }
}

void SlideDesk::submit(SlideLink& link, const CallState& call, Done done) {
  if (++in_progress_ > config_.max_slides) {
    --in_progress_;
    throw Error(ErrorCode::kOverloaded,
                fmt::format("the server is busy: it takes {} slide{} at a time (--max-slides)",
                            config_.max_slides, config_.max_slides == 1 ? "" : "s"));
  }
  waiting_.push(call.client, {&link, &call, std::move(done)});
}

void SlideDesk::attend(const Visit& visit) {
  v1::ProcessResponse summary;
  std::optional<Error> error;
  metrics_.count_slides(1);
  try {
    serve(*visit.link, *visit.call, summary);
  } catch (const std::exception&) {
    error = current_error();
  }
  metrics_.count_slides(-1);
  --in_progress_;
  visit.done(std::move(summary), std::move(error));
}

void SlideDesk::serve(SlideLink& link, const CallState& call, v1::ProcessResponse& summary) {
  const std::optional<v1::SlideRequest> first = next_request(link);
  if (!first || !first->has_job()) refuse("the first message must hold the job");
  const v1::SlideJob& job = first->job();
  summary.set_id(job.request().id());
  slide::Request request = make_slide_request(job, config_.limits);
  Backend& backend = backends_.find(job.request().backend());
  SlideHost host(config_, scheduler_, backend, lanes_.at(backend.name()), call);
  slide::SpoolFolder folder(spool_, job.file_bytes(), [&host] { host.check(); });

  link.invite_upload();
  StageTime receiving{"receive", now_ms()};
  receive_file(link, job.file_bytes(), folder, host);
  receiving.ms = now_ms() - receiving.start_ms;
  WireReceiver receiver([&](const v1::SlideResponse& response) {
    metrics_.count_sent(response.tile().data().size());
    if (!link.write(serialise(response))) throw cancelled_error();
  });
  slide::Summary done =
      slide::process(std::move(request), folder, bounds_of(config_), host, receiver);
  done.stages.insert(done.stages.begin(), receiving);
  for (const auto& input : done.inputs)
    metrics_.count_image(backend.name(), input.decoder, input.source.shape);
  fill_summary(done, backend.name(), summary);
}

void SlideDesk::receive_file(SlideLink& link, std::uint64_t size, slide::SpoolFolder& folder,
                             slide::Host& host) {
  slide::SpoolFile file = slide::SpoolFile::upload(folder);
  while (const std::optional<v1::SlideRequest> request = next_request(link)) {
    const std::string& chunk = request->chunk();
    if (chunk.empty()) refuse("each message after the job must hold a chunk of the file");
    if (chunk.size() > size - file.size())
      refuse("the upload is longer than its file_bytes, {}", size);
    file.append(std::as_bytes(std::span(chunk)));
    metrics_.count_received(chunk.size());
  }
  host.check();
  if (file.size() < size) refuse("the upload ended after {} of its {} bytes", file.size(), size);
}

}  // namespace cytomill

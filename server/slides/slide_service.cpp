#include "server/slides/slide_service.h"

#include <algorithm>
#include <utility>

#include "core/base/refuse.h"
#include "server/api/wire_message.h"
#include "server/api/wire_slide.h"
#include "server/slides/scheduled_tiles.h"

namespace cytomill {
namespace {

std::optional<v1::SlideRequest> next_request(SlideStream& stream) {
  grpc::ByteBuffer message;
  if (!stream.read(message)) return std::nullopt;
  v1::SlideRequest request;
  parse_message(message, request);
  return request;
}

slide::SlideLimits slide_limits_of(const Config& config) {
  slide::SlideLimits slide_limits{config.limits, config.max_pixels, config.max_slide_pixels,
                                  config.max_slide_objects, config.workers};
  slide_limits.tile_bytes =
      std::min(slide_limits.tile_bytes, config.max_queue_bytes / 2 / config.max_slides);
  return slide_limits;
}

}  // namespace

SlideService::SlideService(const Config& config, const Backends& backends, Scheduler& scheduler,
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
        const std::vector<PendingSlide> visits = waiting_.pop([](std::size_t) { return 1; });
        if (visits.empty()) return;
        run(visits.front());
      }
    });
  }
}

void SlideService::submit(SlideStream& stream, const CallState& call, Done done) {
  if (++in_progress_ > config_.max_slides) {
    --in_progress_;
    throw Error(ErrorCode::kOverloaded,
                fmt::format("the server is busy: it takes {} slide{} at a time (--max-slides)",
                            config_.max_slides, config_.max_slides == 1 ? "" : "s"));
  }
  waiting_.push(call.client, {&stream, &call, std::move(done)});
}

void SlideService::run(const PendingSlide& pending) {
  v1::ProcessResponse summary;
  std::optional<Error> error;
  metrics_.count_slides(1);
  try {
    serve(*pending.stream, *pending.call, summary);
  } catch (const std::exception&) {
    error = current_error();
  }
  metrics_.count_slides(-1);
  --in_progress_;
  pending.done(std::move(summary), std::move(error));
}

void SlideService::serve(SlideStream& stream, const CallState& call, v1::ProcessResponse& summary) {
  const std::optional<v1::SlideRequest> first = next_request(stream);
  if (!first || !first->has_job()) refuse("the first message must hold the job");
  const v1::SlideJob& job = first->job();
  summary.set_id(job.request().id());
  slide::Request request = make_slide_request(job, config_);
  Backend& backend = backends_.find(job.request().backend());
  ScheduledTileExecutor executor(config_, scheduler_, backend, lanes_.at(backend.name()), call);
  slide::SpoolFolder folder(spool_, job.file_bytes(), [&executor] { executor.check(); });

  stream.invite_upload();
  StageTime receiving{"receive", now_ms()};
  receive_files(stream, job, folder, executor);
  receiving.ms = now_ms() - receiving.start_ms;
  WireSink sink([&](const v1::SlideResponse& response) {
    metrics_.count_sent(response.tile().data().size());
    if (!stream.write(serialise(response), response.has_tile())) throw cancelled_error();
  });
  slide::Summary done =
      slide::process(std::move(request), folder, slide_limits_of(config_), executor, sink);
  done.stages.insert(done.stages.begin(), receiving);
  for (const auto& input : done.inputs)
    metrics_.count_image(backend.name(), input.decoder, input.source.shape);
  fill_summary(done, backend.name(), summary);
}

// A chunk may end one file and start the next.
void SlideService::receive_files(SlideStream& stream, const v1::SlideJob& job,
                                 slide::SpoolFolder& folder, slide::TileExecutor& executor) {
  const std::uint64_t size = job.file_bytes();
  std::uint64_t received = 0;
  std::optional<slide::SpoolFile> file;
  int files = 0;
  std::uint64_t left_in_file = 0;
  while (const std::optional<v1::SlideRequest> request = next_request(stream)) {
    std::span<const std::byte> chunk = std::as_bytes(std::span(request->chunk()));
    if (chunk.empty()) refuse("each message after the job must hold a chunk of the file");
    if (chunk.size() > size - received)
      refuse("the upload is longer than its file_bytes, {}", size);
    received += chunk.size();
    while (!chunk.empty()) {
      if (left_in_file == 0) {
        left_in_file = job.file_sizes().empty() ? size : job.file_sizes(files);
        file.emplace(folder, slide::SpoolFile::Upload{files++});
      }
      const std::size_t taken = std::min<std::uint64_t>(chunk.size(), left_in_file);
      file->append(chunk.first(taken));
      chunk = chunk.subspan(taken);
      left_in_file -= taken;
    }
    metrics_.count_received(request->chunk().size());
  }
  executor.check();
  if (received < size) refuse("the upload ended after {} of its {} bytes", received, size);
}

}  // namespace cytomill

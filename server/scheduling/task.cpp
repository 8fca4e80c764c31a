#include "server/scheduling/task.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "codec/geojson.h"
#include "codec/memory_estimate.h"
#include "codec/png/png.h"
#include "codec/selection.h"
#include "codec/tiff/tiff.h"
#include "core/base/cancellation.h"
#include "core/base/refuse.h"
#include "core/image/label_numbers.h"
#include "pipeline/execute/execute.h"
#include "pipeline/spatial/spatial_analysis.h"

namespace cytomill {
namespace {

class ProfilerRange {
 public:
  ProfilerRange(const Backend& backend, const char* name) : backend_(backend) {
    backend.push_profiler_range(name);
  }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() { backend_.pop_profiler_range(); }

 private:
  const Backend& backend_;
};

}  // namespace

Task::Task(Job job, Admission::Ticket ticket, const std::atomic<bool>& device_lost, JobDone done)
    : ticket_(std::move(ticket)),
      planned_bytes_(ticket_.bytes()),
      device_lost_(device_lost),
      job_(std::move(job)),
      done_(std::move(done)),
      decoded_(job_.inputs.size()),
      queued_at_ms_(now_ms()) {
  result_.backend = job_.backend->name();
  result_.stages.push_back({"queue", queued_at_ms_});
  for (const auto& [name, source, read, axes, selection] : job_.inputs) {
    if (!selection && job_.backend->decodes(source)) batch_inputs_.push_back(result_.inputs.size());
    result_.inputs.push_back({name, source.shape, decoder_name(source.format), source.page,
                              source.pages, source.pixel_size_um, axes});
    if (result_.inputs.size() > job_.inputs.size() - job_.second_readings) continue;
    for (const std::string& warning : source.warnings) {
      result_.warnings.push_back(fmt::format("{}: {}", name, warning));
    }
  }
}

bool Task::is_decoded() const {
  return std::ranges::all_of(decoded_, [](const auto& input) { return input.has_value(); });
}

template <class Work>
StageTime Task::timed(const char* stage, const Work& work) {
  const ProfilerRange range(*job_.backend, stage);
  const CancellationCheck check = [this] { check_wanted(); };
  const CancellationScope scope(&check);
  const double start_ms = now_ms();
  work();
  return {stage, start_ms, now_ms() - start_ms};
}

std::vector<const Source*> Task::batch_sources() const {
  std::vector<const Source*> sources;
  sources.reserve(batch_inputs_.size());
  for (const std::size_t i : batch_inputs_) sources.push_back(&job_.inputs[i].source);
  return sources;
}

void Task::accept_batch(std::span<BackendValuePtr> images, std::string_view decoder,
                        const StageTime& time) {
  std::size_t next = 0;
  bool accepted = false;
  for (const std::size_t i : batch_inputs_) {
    if (BackendValuePtr image = std::move(images[next++])) {
      decoded_[i] = std::move(image);
      result_.inputs[i].decoder = decoder;
      accepted = true;
    }
  }
  if (accepted) {
    result_.stages.push_back(time);
  } else {
    // It only waited for the others in its batch.
    result_.stages.front().ms += time.ms;
  }
}

Image Task::decode_input(const JobInput& input) {
  std::pmr::memory_resource* memory = job_.backend->host_memory();
  if (!input.selection) return decode(input.source, memory);
  return input.selection->decode(input.source.options, memory,
                                 [this](std::uint64_t bytes) { reserve(bytes); });
}

void Task::decode_on_cpu() {
  result_.stages.push_back(timed("decode", [&] {
    for (std::size_t i = 0; i < job_.inputs.size(); ++i) {
      if (decoded_[i]) continue;
      const JobInput& input = job_.inputs[i];
      result_.inputs[i].decoder = decoder_name(input.source.format);
      const auto decode = [&]() -> Decoded { return decode_input(input); };
      decoded_[i] = input.read ? input.read() : in_context([&] { return input.name; }, decode);
    }
  }));
}

void Task::run(Lane& lane, const std::string& lane_name) {
  std::vector<Decoded> inputs;
  for (std::optional<Decoded>& input : decoded_) {
    if (input) inputs.push_back(std::move(*input));
    input.reset();
  }
  Execution execution = execute(*job_.plan, std::move(inputs), lane, *this);
  outputs_ = std::move(execution.outputs);
  result_.values = std::move(execution.values);
  result_.output_numbers = output_numbers(*job_.plan, result_.values);
  result_.models = job_.plan->models;
  std::ranges::move(execution.warnings, std::back_inserter(result_.warnings));
  if (job_.assesses_quality) result_.quality = take_quality(result_.values, *job_.plan);
  for (StageTime& stage : execution.stages) {
    stage.worker = lane_name;
    result_.stages.push_back(stage);
  }
}

void Task::encode_outlines(const OutlineSource& source) {
  const Image& objects = std::get<Image>(outputs_[source.objects]);
  const Table* table =
      source.measurements ? &std::get<Table>(outputs_[*source.measurements]) : nullptr;
  in_context([] { return std::string("geojson"); },
             [&] { ticket_.grow_to(ticket_.bytes() + geojson_bytes(objects, table)); });
  const Source& input = job_.inputs[input_behind(*job_.plan, source.objects)].source;
  OutlineFrame frame = OutlineFrame::of(input);
  if (objects.width() != input.shape.width || objects.height() != input.shape.height) {
    frame.orientation = 1;
    result_.warnings.push_back(
        fmt::format("geojson: the outlines are in the {}x{} pixels of {}, not in the input's",
                    objects.width(), objects.height(), job_.plan->outputs[source.objects].name));
  }
  try {
    result_.geojson = encode_geojson(objects, table, frame);
  } catch (const Error& refusal) {
    if (refusal.code() != ErrorCode::kInvalidArgument) throw;
    result_.warnings.push_back(geojson_left_out(refusal));
  }
}

std::vector<Data> Task::finish_spatial_analysis() {
  const OutputTables tables = [&](std::size_t i) -> const Table& {
    return std::get<Table>(outputs_[i]);
  };
  ticket_.grow_to(ticket_.bytes() + job_.spatial->finishing_bytes(tables));
  std::vector<Data> added = job_.spatial->finish(
      *job_.plan, tables, std::get_if<Image>(&outputs_.back()), result_.values, result_.warnings);
  result_.output_numbers = output_numbers(*job_.plan, result_.values);
  return added;
}

void Task::add_output(const std::string& name, Data data, Format format) {
  JobResult::Output& output = result_.outputs.emplace_back();
  output.name = name;
  if (const auto* image = std::get_if<Image>(&data)) {
    output.data =
        EncodedImage{image->shape(), format, cytomill::encode(*image, format, job_.jpeg_quality),
                     image->type() == Type::kLabels ? count_objects(*image) : 0};
  } else if (const auto* mask = std::get_if<DeflatedMask>(&data)) {
    output.data = EncodedImage{mask->shape, Format::kPng, encode_png(*mask)};
  } else if (const auto* runs = std::get_if<LabelRuns>(&data)) {
    output.data =
        EncodedImage{runs->shape, Format::kTiff, encode_tiff(*runs), count_objects(*runs)};
  } else {
    output.data = std::get<Table>(std::move(data));
  }
}

void Task::encode() {
  if (job_.returns_pixels) {
    result_.pixels = std::move(outputs_);
    return;
  }
  result_.stages.push_back(timed("encode", [&] {
    if (job_.outlines) encode_outlines(*job_.outlines);
    std::vector<Data> added = job_.spatial ? finish_spatial_analysis() : std::vector<Data>();
    for (std::size_t i = 0; i < job_.formats.size(); ++i)
      add_output(job_.plan->outputs[i].name, std::move(outputs_[i]), job_.formats[i]);
    for (std::size_t i = 0; i < added.size(); ++i)
      add_output(job_.spatial->results()[i].first, std::move(added[i]), job_.spatial_formats[i]);
  }));
}

void Task::check_wanted() {
  if (device_lost_) throw device_lost_error();
  if (now_ms() >= job_.deadline_ms) throw expired_error();
  if (job_.cancelled != nullptr && *job_.cancelled) throw cancelled_error();
}

void Task::reserve(std::uint64_t bytes) {
  ticket_.grow_to(planned_bytes_ + bytes);
}

void Task::enter_queue() {
  queued_at_ms_ = now_ms();
}

void Task::leave_queue() {
  result_.stages.front().ms += now_ms() - queued_at_ms_;
  check_wanted();
}

void Task::succeed(TaskPtr task) {
  const JobDone done = std::move(task->done_);
  JobResult result = std::move(task->result_);
  result.inputs.resize(result.inputs.size() - task->job_.second_readings);
  result.ticket = std::move(task->ticket_);
  task.reset();
  done(std::move(result));
}

void Task::fail(TaskPtr task, const Error& error) {
  const JobDone done = std::move(task->done_);
  task.reset();
  done(error);
}

}  // namespace cytomill

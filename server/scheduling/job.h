#pragma once

// A request and its outcome as the scheduler sees them, free of protobuf.

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "codec/axes.h"
#include "codec/codec.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/image/source.h"
#include "core/image/table.h"
#include "pipeline/execute/backend.h"
#include "pipeline/execute/execute.h"
#include "pipeline/plan/outline_source.h"
#include "pipeline/plan/plan.h"
#include "pipeline/plan/plan_cost.h"
#include "pipeline/plan/quality.h"
#include "server/scheduling/admission.h"

namespace cytomill {

class Selection;
class SpatialAnalysis;

struct JobInput {
  std::string name;
  Source source;
  // If set, it gives the pixels in place of decoding. It is called again if the job runs again.
  std::function<Decoded()> read{};
  Axes axes{};
  // If set, `source` describes the image that it makes of a file's pages, and is not itself one.
  std::shared_ptr<const Selection> selection{};
};

struct Job {
  Backend* backend = nullptr;
  std::vector<JobInput> inputs;  // Their bytes must stay valid until the job is done.
  // How many of the last inputs are an earlier one, read again as labels. No reply lists those.
  std::size_t second_readings = 0;
  std::shared_ptr<const Plan> plan;  // Other jobs may share it.
  // One for each output that is returned, which tables ignore. Any further outputs of the plan
  // serve `outlines`, `spatial` and `assesses_quality`.
  std::vector<Format> formats;
  bool returns_pixels = false;  // Whether all outputs are returned as they are, with no formats.
  int jpeg_quality = kDefaultJpegQuality;
  std::optional<OutlineSource> outlines{};
  bool assesses_quality = false;
  // If it needs an overview, that is the plan's last output. Each of its results has a format.
  std::shared_ptr<const SpatialAnalysis> spatial{};
  std::vector<Format> spatial_formats{};
  MemoryEstimate memory{};          // From estimate_memory().
  std::uint64_t message_bytes = 0;  // Its files, and the rest of the request.
  ClientId client = 0;
  // The job is dropped before its next stage once this has passed, or the flag has turned true.
  double deadline_ms = std::numeric_limits<double>::infinity();  // On the clock of now_ms().
  const std::atomic<bool>* cancelled = nullptr;                  // Optional.
};

struct EncodedImage {
  Shape shape;
  Format format = Format::kRaw;
  std::string bytes;
  Label object_count = 0;
};

struct JobResult {
  struct Input {
    std::string name;
    Shape shape;
    std::string_view decoder;
    int page = 0;
    int pages = 1;
    double pixel_size_um = 0;
    Axes axes{};
  };
  struct Output {
    std::string name;
    std::variant<EncodedImage, Table> data;
  };

  std::string_view backend;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  // The results themselves, in place of `outputs`, if Job::returns_pixels is set.
  std::vector<Data> pixels;
  Values values;
  OutputNumbers output_numbers;
  std::vector<StageTime> stages;
  std::vector<std::string> warnings;
  ModelList models;
  std::string geojson;
  std::optional<Quality> quality;
  Admission::Ticket ticket;  // The job's place in the server, which must not outlive the scheduler.
};

using JobOutcome = std::variant<JobResult, Error>;

inline Error expired_error() {
  return {ErrorCode::kExpired, "the request's deadline passed"};
}

inline Error cancelled_error() {
  return {ErrorCode::kCancelled, "the request was cancelled"};
}

inline Error device_lost_error() {
  return {ErrorCode::kDeviceLost, "a GPU has failed, and the server must be restarted"};
}

// Called once, on a worker thread, when nothing refers to the job's inputs or flag any more.
using JobDone = std::function<void(JobOutcome)>;

}  // namespace cytomill

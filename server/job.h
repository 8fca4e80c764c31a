#pragma once

// A request and its outcome as the scheduler sees them, free of protobuf.

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "codec/codec.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/source.h"
#include "core/table.h"
#include "pipeline/backend.h"
#include "pipeline/plan.h"

namespace cytomill {

struct JobInput {
  std::string name;
  Source source;
};

struct Job {
  Backend* backend = nullptr;
  std::vector<JobInput> inputs;  // Their bytes must stay valid until the job is done.
  Plan plan;
  std::vector<Format> formats;  // One for each of the plan's outputs. Tables ignore theirs.
  int jpeg_quality = kDefaultJpegQuality;
  // If this turns true, the job is dropped before its next stage. Optional.
  const std::atomic<bool>* cancelled = nullptr;
};

struct EncodedImage {
  Shape shape;
  Format format = Format::kRaw;
  std::string bytes;
};

struct JobResult {
  struct Input {
    std::string name;
    Shape shape;
    std::string_view decoder;
    int page = 0;
    int pages = 1;
    double pixel_size_um = 0;
  };
  struct Output {
    std::string name;
    std::variant<EncodedImage, Table> data;
  };

  std::string_view backend;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::map<std::string, double> values;
  std::vector<StageTime> stages;
  std::vector<std::string> warnings;
};

using JobOutcome = std::variant<JobResult, Error>;

// Called once, on a worker thread, when nothing refers to the job's inputs or flag any more.
using JobDone = std::function<void(JobOutcome)>;

}  // namespace cytomill

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "client/cli/commands/inputs.h"
#include "client/cli/commands/slides.h"
#include "client/cli/fields/stack_cutter.h"
#include "client/cli/output/progress.h"
#include "client/cli/output/results_folder.h"
#include "cytomill/client.h"

namespace cytomill::cli {

// Sends each input through Process or ProcessSlide, whichever suits it, and writes its results.
// Thread-safe.
class InputSender {
 public:
  // `slides_at_once` is as in SlideOptions, and `offer` is the server's description of the request.
  InputSender(v1::SlideJob job, std::size_t slides_at_once, const v1::DescribeResponse& offer,
              Client& client, ResultsFolder& folder);

  // How many of the folder's inputs to send at a time.
  [[nodiscard]] std::size_t most_in_flight() const;
  // Writes the input's results, and returns the rest of its reply.
  v1::ProcessResponse send(const InputFile& input, double start_ms, Progress& progress);

 private:
  // One input on its way.
  struct Call {
    const InputFile& input;
    const v1::SlideJob& job;
    double start_ms;
    Progress& progress;
  };

  // Whether a field with parts is uploaded in chunks because of its size.
  [[nodiscard]] bool is_streamed(const InputFile& input) const;
  v1::ProcessResponse send_file(const Call& call);
  v1::ProcessResponse send_files(const Call& call);
  // These two give nothing if the field must go another way.
  std::optional<v1::ProcessResponse> try_cut(const Call& call);
  std::optional<v1::ProcessResponse> try_process(const PackedRequest& request);
  v1::ProcessResponse write(const Call& call, v1::ProcessResponse response);

  v1::SlideJob job_;
  v1::Limits limits_;
  Client& client_;
  ResultsFolder& folder_;
  SlideSender slides_;
  StackCutter cutter_;
};

}  // namespace cytomill::cli

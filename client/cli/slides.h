#pragma once

// How `cytomill run` sends a file through ProcessSlide.

#include <condition_variable>
#include <cstddef>
#include <iosfwd>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/inputs.h"
#include "client/cli/out_folder.h"
#include "client/cli/progress.h"
#include "cytomill/client.h"

namespace cytomill::cli {

struct SlideOptions {
  std::optional<int> tile;
  std::optional<int> overlap;
  std::optional<int> level;
  std::vector<int> region;  // x, y, width and height, if there is one.
  bool tissue_only = false;
  std::size_t at_once = 0;  // 0 for as many as there are servers.
};

// Thread-safe.
class SlideSender {
 public:
  SlideSender(const SlideOptions& options, const v1::ProcessRequest& request, Client& client,
              const OutFolder& out);

  // Empty if no option is set.
  [[nodiscard]] const std::string& options_as_bytes() const { return options_as_bytes_; }
  // Whether a file goes this way because of the options or its kind, whatever its size.
  [[nodiscard]] bool takes(std::string_view file) const;
  // Whether it goes this way for being past a limit of Process, named as in RpcError::limit.
  [[nodiscard]] bool takes_past(const std::string& limit) const;

  // Writes its files and returns its summary. Slides take turns, because one keeps a server busy.
  v1::ProcessResponse send(const InputFile& input, std::istream& file,
                           const std::string& fingerprint, Progress& progress);

 private:
  class Turn;

  v1::SlideJob job_;
  std::string options_as_bytes_;
  Client& client_;
  const OutFolder& out_;
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::size_t free_turns_;
};

}  // namespace cytomill::cli

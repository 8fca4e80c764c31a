#pragma once

// With `--z each` or `--t each`, sending the whole stack for every place would take time in
// proportion to the square of its planes. So the client reads each place's planes from a large
// stack, with the server's own code, and sends only those.

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <semaphore>
#include <set>
#include <string>
#include <vector>

#include "client/cli/fields/field_parts.h"
#include "client/cli/fields/open_stack.h"
#include "core/image/source.h"
#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

// A request whose inputs from stacks are raw pixels.
struct CutRequest {
  // Makes the reply say what it would have, had the server read the files itself.
  void restore(v1::ProcessResponse& response) const;

  v1::ProcessRequest request;
  Source first{};  // What the first input was read from, without its bytes.
  std::vector<std::string> warnings{};
};

// Thread-safe. It keeps a few files open, so that their pages are listed only once.
class StackCutter {
 public:
  // `offer` is the server's description of the request.
  explicit StackCutter(const v1::DescribeResponse& offer);

  // `request` is from request_for(). Nothing if the files must go whole: if they are slides, or if
  // the pipeline would read raw pixels differently. Throws if they cannot be read.
  std::optional<CutRequest> cut(const v1::ProcessRequest& request, const FieldParts& parts);

 private:
  // Returns what the pixels were read from, or nothing as cut() does.
  std::optional<Source> cut_input(v1::Input& input, const FieldInput& own);
  std::unique_ptr<OpenStack> take(const std::string& path);
  void give_back(std::unique_ptr<OpenStack> stack);

  std::set<std::string> image_inputs_;
  std::set<std::string> label_inputs_;
  std::uint64_t max_pixels_;
  std::uint64_t max_message_bytes_;
  std::counting_semaphore<> readers_;
  std::mutex mutex_;
  std::list<std::unique_ptr<OpenStack>> idle_;  // The latest to be used first.
};

}  // namespace cytomill::cli

#pragma once

// The usual request is one JPEG file, which a GPU's decoder copies into pinned memory. So that this
// is its only copy, all of it but its header stays in the buffers in which gRPC received it.

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/image/source.h"
#include "cytomill/v1/image_processor.pb.h"

namespace cytomill {

// Where a field with a length lies in a message: its tag, its value, and its end.
struct FieldPlace {
  std::size_t start = 0;
  std::size_t value = 0;
  std::size_t end = 0;
};

class JpegInPlace {
 public:
  // Smaller messages are copied in less time than it takes to look into them.
  static constexpr std::size_t kLeastBytes = 32 << 10;

  // Parses a request whose only input and only image lie at those places, and gives that input just
  // the start of its file. False unless the input is all of a plain JPEG file.
  bool parse(const grpc::ByteBuffer& bytes, const FieldPlace& input, const FieldPlace& image,
             v1::ProcessRequest& request);
  // The rest of that file, which this object holds. Empty if nothing was parsed.
  [[nodiscard]] Continuation rest() const { return {pieces_, rest_bytes_}; }

 private:
  std::vector<grpc::Slice> slices_;
  std::vector<std::string_view> pieces_;
  std::size_t rest_bytes_ = 0;
};

}  // namespace cytomill

#include "cytomill/packed_request.h"

#include <google/protobuf/io/coded_stream.h>

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <utility>

namespace cytomill {
namespace {

// What comes before the contents of a field of bytes, or of a nested message.
std::string field_header(int number, std::size_t size) {
  using google::protobuf::io::CodedOutputStream;
  constexpr std::uint32_t kLengthDelimited = 2;
  std::array<std::uint8_t, 16> header{};
  std::uint8_t* end =
      CodedOutputStream::WriteTagToArray(number << 3 | kLengthDelimited, header.data());
  return {header.data(), CodedOutputStream::WriteVarint64ToArray(size, end)};
}

void check_size(std::size_t bytes) {
  if (bytes > std::numeric_limits<int>::max()) {
    throw std::length_error("a request must be smaller than 2 GiB");
  }
}

}  // namespace

SharedBytes share(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

PackedRequest::PackedRequest(const v1::ProcessRequest& request) : id_(request.id()) {
  check_size(request.ByteSizeLong());
  pieces_[0] = share(request.SerializeAsString());
}

PackedRequest::PackedRequest(v1::ProcessRequest request, SharedBytes file) : id_(request.id()) {
  std::string input;
  if (!request.inputs().empty()) {
    request.mutable_inputs(0)->clear_source();
    input = request.inputs(0).SerializeAsString();
    request.mutable_inputs()->DeleteSubrange(0, 1);
  }
  const std::size_t size = file.bytes.size();
  input += field_header(v1::Input::kEncodedFieldNumber, size);
  // Fields may come in any order, as long as the first input precedes the others.
  std::string head = field_header(v1::ProcessRequest::kInputsFieldNumber, input.size() + size);
  head += input;
  check_size(head.size() + size + request.ByteSizeLong());
  pieces_ = {share(std::move(head)), std::move(file), share(request.SerializeAsString())};
}

}  // namespace cytomill

#include "server/api/wire_message.h"

#include <google/protobuf/io/coded_stream.h>
#include <grpcpp/support/proto_buffer_reader.h>
#include <grpcpp/support/slice.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>

#include "core/base/refuse.h"

namespace cytomill {
namespace {

enum class Part : std::uint8_t {
  kDescribe,
  kSlide,
  kJob,
  kRequest,
  kInput,
  kRaw,
  kFiles,
  kImageBytes,
  kId,
  kOther
};

Part field_of(Part message, std::uint32_t number) {
  const auto is = [&](Part part, std::uint32_t field) {
    return message == part && number == field;
  };
  if (is(Part::kDescribe, v1::DescribeRequest::kCheckFieldNumber)) return Part::kRequest;
  if (is(Part::kSlide, v1::SlideRequest::kJobFieldNumber)) return Part::kJob;
  if (is(Part::kJob, v1::SlideJob::kRequestFieldNumber)) return Part::kRequest;
  if (is(Part::kRequest, v1::ProcessRequest::kIdFieldNumber)) return Part::kId;
  if (is(Part::kRequest, v1::ProcessRequest::kInputsFieldNumber)) return Part::kInput;
  if (is(Part::kInput, v1::Input::kRawFieldNumber)) return Part::kRaw;
  if (is(Part::kInput, v1::Input::kFilesFieldNumber)) return Part::kFiles;
  if (is(Part::kInput, v1::Input::kEncodedFieldNumber) ||
      is(Part::kFiles, v1::Files::kEncodedFieldNumber) ||
      is(Part::kRaw, v1::RawImage::kDataFieldNumber) ||
      is(Part::kRequest, v1::ProcessRequest::kWithinFieldNumber) ||
      is(Part::kSlide, v1::SlideRequest::kChunkFieldNumber)) {
    return Part::kImageBytes;
  }
  return Part::kOther;
}

[[noreturn]] void refuse_as_malformed() {
  refuse("the request is not a valid message of cytomill.v1, or has text that is not UTF-8");
}

// Walks over a message's fields without storing them, and refuses it once too much of it is not
// images or annotations.
class MessageScanner {
 public:
  MessageScanner(grpc::ByteBuffer& bytes, std::string& id)
      : reader_(&bytes), input_(&reader_), id_(id) {}

  void walk(Part message) {
    for (;;) {
      const std::size_t start = position();
      const std::uint32_t tag = input_.ReadTag();
      if (tag == 0) break;
      if (!pass_field(field_of(message, tag >> 3), tag & 7, start)) refuse_as_malformed();
      if (position() - image_bytes_ > kMaxOtherBytes) {
        refuse("the request's pipeline and options are too long; the limit is {} bytes",
               kMaxOtherBytes);
      }
    }
    if (!input_.ConsumedEntireMessage()) refuse_as_malformed();
  }

  // How many fields of one kind it has passed, and the place of the last.
  struct Found {
    std::size_t count = 0;
    FieldPlace last;
  };

  Found inputs;
  Found images;

 private:
  [[nodiscard]] std::size_t position() const { return input_.CurrentPosition(); }

  bool pass_field(Part part, std::uint32_t wire_type, std::size_t start) {
    constexpr std::uint32_t kVarint = 0;
    constexpr std::uint32_t kEightBytes = 1;
    constexpr std::uint32_t kWithLength = 2;
    constexpr std::uint32_t kFourBytes = 5;
    std::uint64_t ignored = 0;
    int length = 0;
    switch (wire_type) {
      case kVarint: return input_.ReadVarint64(&ignored);
      case kEightBytes: return input_.Skip(8);
      case kFourBytes: return input_.Skip(4);
      case kWithLength:
        return input_.ReadVarintSizeAsInt(&length) && pass_bytes(part, length, start);
      default: return false;
    }
  }

  bool pass_bytes(Part part, int length, std::size_t start) {
    const FieldPlace place{start, position(), position() + length};
    if (part == Part::kInput) inputs = {inputs.count + 1, place};
    if (part == Part::kImageBytes) images = {images.count + 1, place};
    if (part == Part::kJob || part == Part::kRequest || part == Part::kInput ||
        part == Part::kRaw || part == Part::kFiles) {
      const auto outer = input_.PushLimit(length);
      walk(part);
      input_.PopLimit(outer);
      return true;
    }
    if (part == Part::kImageBytes) image_bytes_ += length;
    if (part == Part::kId && static_cast<std::size_t>(length) < kMaxOtherBytes) {
      return input_.ReadString(&id_, length);
    }
    return input_.Skip(length);
  }

  grpc::ProtoBufferReader reader_;
  google::protobuf::io::CodedInputStream input_;
  std::string& id_;
  std::size_t image_bytes_ = 0;
};

// `parse_in_place` takes the bytes and their scanner, and says whether it has parsed the message.
template <class ParseInPlace>
void parse(grpc::ByteBuffer& bytes, Part kind, google::protobuf::MessageLite& message,
           std::string& id, const ParseInPlace& parse_in_place) {
  grpc::ByteBuffer owned;
  owned.Swap(&bytes);
  if (!owned.Valid()) refuse_as_malformed();
  // A smaller message cannot pass the limit either.
  if (owned.Length() >= JpegInPlace::kLeastBytes) {
    MessageScanner scanner(owned, id);
    scanner.walk(kind);
    if (parse_in_place(owned, scanner)) return;
  }
  grpc::ProtoBufferReader reader(&owned);
  if (!message.ParseFromZeroCopyStream(&reader)) refuse_as_malformed();
}

void parse(grpc::ByteBuffer& bytes, Part kind, google::protobuf::MessageLite& message) {
  std::string id;
  parse(bytes, kind, message, id, [](const auto&, const auto&) { return false; });
}

}  // namespace

void parse_message(grpc::ByteBuffer& bytes, v1::ProcessRequest& request, JpegInPlace& jpeg) {
  try {
    parse(bytes, Part::kRequest, request, *request.mutable_id(),
          [&](const grpc::ByteBuffer& whole, const MessageScanner& found) {
            return found.inputs.count == 1 && found.images.count == 1 &&
                   jpeg.parse(whole, found.inputs.last, found.images.last, request);
          });
  } catch (const Error&) {
    // A reply with other text could not be parsed either.
    const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
    if (!std::ranges::all_of(request.id(), is_ascii)) request.clear_id();
    throw;
  }
}

void parse_message(grpc::ByteBuffer& bytes, v1::DescribeRequest& request) {
  parse(bytes, Part::kDescribe, request);
}

void parse_message(grpc::ByteBuffer& bytes, v1::SlideRequest& request) {
  parse(bytes, Part::kSlide, request);
}

grpc::ByteBuffer serialise(const google::protobuf::MessageLite& message) {
  grpc::Slice slice(message.ByteSizeLong());
  std::ignore = message.SerializeWithCachedSizesToArray(const_cast<std::uint8_t*>(slice.begin()));
  return {&slice, 1};
}

}  // namespace cytomill

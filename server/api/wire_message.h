#pragma once

// Converts between gRPC's buffers and the API's messages.

#include <grpcpp/support/byte_buffer.h>

#include <cstddef>

#include "cytomill/v1/image_processor.pb.h"
#include "server/api/wire_jpeg.h"

namespace cytomill {

// The most that a request may hold besides its images and annotations. Once parsed, a message of
// empty fields takes forty times its size.
inline constexpr std::size_t kMaxOtherBytes = std::size_t{1} << 20;

// These parse a message and empty `bytes`. They refuse what is not such a message; a ProcessRequest
// that is refused keeps its id, if that was read. Most of its first input may be left in `jpeg`.
void parse_message(grpc::ByteBuffer& bytes, v1::ProcessRequest& request, JpegInPlace& jpeg);
void parse_message(grpc::ByteBuffer& bytes, v1::DescribeRequest& request);
void parse_message(grpc::ByteBuffer& bytes, v1::SlideRequest& request);

grpc::ByteBuffer serialise(const google::protobuf::MessageLite& message);

}  // namespace cytomill

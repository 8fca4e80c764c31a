#include "server/api/wire_jpeg.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "codec/jpeg/plain.h"

namespace cytomill {
namespace {

// The pieces of a message from one place up to another.
std::vector<std::string_view> pieces_of(std::span<const grpc::Slice> slices, std::size_t start,
                                        std::size_t end) {
  std::vector<std::string_view> pieces;
  std::size_t place = 0;
  for (const grpc::Slice& slice : slices) {
    const std::size_t first = std::max(start, place);
    const std::size_t last = std::min(end, place + slice.size());
    if (first < last)
      pieces.emplace_back(reinterpret_cast<const char*>(slice.begin()) + (first - place),
                          last - first);
    place += slice.size();
  }
  return pieces;
}

std::string copy_of(std::span<const grpc::Slice> slices, std::size_t start, std::size_t end) {
  std::string bytes;
  for (const std::string_view piece : pieces_of(slices, start, end)) bytes += piece;
  return bytes;
}

// A start of the file that holds its whole header. Nothing unless it is a plain JPEG file.
std::optional<std::string> start_of_jpeg(std::span<const grpc::Slice> slices,
                                         const FieldPlace& image) {
  // The second length has room for a camera's metadata.
  for (const std::size_t length : {2 << 10, 128 << 10}) {
    std::string start = copy_of(slices, image.value, std::min(image.value + length, image.end));
    if (!start.starts_with("\xFF\xD8\xFF")) break;
    if (as_plain_jpeg(start)) return start;
  }
  return std::nullopt;
}

// Whether the input has no source, and chooses no part of its file.
bool has_only_descriptions(v1::Input input) {
  input.clear_name();
  input.clear_pixel_size_um();
  return input.ByteSizeLong() == 0;
}

}  // namespace

bool JpegInPlace::parse(const grpc::ByteBuffer& bytes, const FieldPlace& input,
                        const FieldPlace& image, v1::ProcessRequest& request) {
  // A slice keeps all of a larger buffer alive, so a message in tiny ones is better copied.
  constexpr std::size_t kLeastMeanSliceBytes = 2 << 10;
  std::vector<grpc::Slice> slices;
  if (image.start < input.value || image.end > input.end || input.end > bytes.Length() ||
      !bytes.Dump(&slices).ok() || slices.size() * kLeastMeanSliceBytes > bytes.Length()) {
    return false;
  }
  std::optional<std::string> start = start_of_jpeg(slices, image);
  v1::Input own;
  if (!start ||
      !own.ParseFromString(copy_of(slices, input.value, image.start) +
                           copy_of(slices, image.end, input.end)) ||
      !has_only_descriptions(own) ||
      !request.ParseFromString(copy_of(slices, 0, input.start) +
                               copy_of(slices, input.end, bytes.Length()))) {
    return false;
  }
  slices_ = std::move(slices);
  pieces_ = pieces_of(slices_, image.value + start->size(), image.end);
  rest_bytes_ = image.end - image.value - start->size();
  own.set_encoded(std::move(*start));
  *request.add_inputs() = std::move(own);
  return true;
}

}  // namespace cytomill

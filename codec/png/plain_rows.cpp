#include "codec/png/plain_rows.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/bytes.h"
#include "codec/deflate/decompressor.h"

namespace cytomill {
namespace {

constexpr std::uint64_t kMostInflatedBytes = 128 << 20;
// Unfiltering loads and stores this many bytes at a time, so each row's buffer has them to spare.
constexpr std::size_t kLanes = 8;

enum Filter : std::uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

struct Layout {
  Layout(const Shape& shape, int stored_channels)
      : pixel_bytes(stored_channels * bits_per_sample(shape.type) / 8),
        row_bytes(pixel_bytes * shape.width),
        inflated_bytes((1 + row_bytes) * shape.height) {}

  // Deflate's fixed codes make noise an eighth larger.
  [[nodiscard]] std::uint64_t most_deflated_bytes() const {
    return inflated_bytes + inflated_bytes / 8 + 1024;
  }

  std::size_t pixel_bytes;
  std::size_t row_bytes;
  std::uint64_t inflated_bytes;  // Each row starts with its filter.
};

struct Chunk {
  std::string_view type;
  std::string_view data;
};

// Takes the first chunk off `chunks`. Its type is empty if it is cut short or fails its checksum.
Chunk take_chunk(std::string_view& chunks) {
  constexpr std::size_t kFrameBytes = 12;  // A length and a type before the data, and a CRC after.
  const std::size_t length = read_unsigned(chunks, 0, 4, true);
  if (chunks.size() < kFrameBytes + length) return {};
  const std::string_view checked = chunks.substr(4, 4 + length);
  const std::uint64_t stated = read_unsigned(chunks, 8 + length, 4, true);
  chunks.remove_prefix(kFrameBytes + length);
  cancellation_point(std::ssize(checked));
  if (libdeflate_crc32(0, checked.data(), checked.size()) != stated) return {};
  return {checked.substr(0, 4), checked.substr(4)};
}

// The IDAT chunks' data, if only text and a time come between them and the end.
std::optional<std::string> gather_stream(std::string_view chunks, std::uint64_t most_bytes) {
  constexpr std::array<std::string_view, 4> kNotes = {"tEXt", "zTXt", "iTXt", "tIME"};
  std::string stream;
  stream.reserve(std::min<std::uint64_t>(chunks.size(), most_bytes));
  Chunk chunk = take_chunk(chunks);
  for (; chunk.type == "IDAT"; chunk = take_chunk(chunks)) {
    if (stream.size() + chunk.data.size() > most_bytes) return std::nullopt;
    stream += chunk.data;
  }
  while (std::ranges::count(kNotes, chunk.type) > 0) chunk = take_chunk(chunks);
  if (chunk.type != "IEND" || !chunk.data.empty()) return std::nullopt;
  return stream;
}

bool inflate(std::string_view stream, std::uint8_t* rows, std::size_t bytes) {
  std::size_t consumed = 0;
  return libdeflate_zlib_decompress_ex(make_decompressor().get(), stream.data(), stream.size(),
                                       rows, bytes, &consumed, nullptr) == LIBDEFLATE_SUCCESS &&
         consumed == stream.size();
}

// Each byte of a pixel has a lane. The lanes past them hold nothing of use.
using Pixel [[gnu::vector_size(2 * kLanes)]] = std::int16_t;
using PixelBytes [[gnu::vector_size(kLanes)]] = std::uint8_t;

Pixel load(const std::uint8_t* from) {
  PixelBytes bytes;
  std::memcpy(&bytes, from, kLanes);
  return __builtin_convertvector(bytes, Pixel);
}

Pixel magnitude(Pixel value) {
  const Pixel negated = -value;
  return value > negated ? value : negated;
}

// Whichever neighbour is nearest to left + up - corner. A tie goes to the first of them.
Pixel paeth(Pixel left, Pixel up, Pixel corner) {
  const Pixel from_left = magnitude(up - corner);
  const Pixel from_up = magnitude(left - corner);
  const Pixel from_corner = magnitude(left + (up - corner - corner));
  const Pixel other = from_up > from_corner ? corner : up;
  const Pixel from_other = from_up < from_corner ? from_up : from_corner;
  return from_left > from_other ? other : left;
}

// Adds predict(left, up, corner) to each filtered pixel.
template <class Predict>
void add_predictions(const Layout& layout, const std::uint8_t* filtered, const std::uint8_t* above,
                     std::uint8_t* row, const Predict& predict) {
  const std::size_t end = layout.row_bytes;
  const std::size_t step = layout.pixel_bytes;
  Pixel left{};
  Pixel corner{};
  for (std::size_t i = 0; i < end; i += step) {
    const Pixel up = load(above + i);
    left = (load(filtered + i) + predict(left, up, corner)) & 0xFF;
    corner = up;
    const auto bytes = __builtin_convertvector(left, PixelBytes);
    std::memcpy(row + i, &bytes, kLanes);
  }
}

// False if there is no such filter.
bool unfilter(const Layout& layout, const std::uint8_t* line, const std::uint8_t* above,
              std::uint8_t* row) {
  const std::uint8_t* filtered = line + 1;
  const auto add = [&](const auto& predict) {
    add_predictions(layout, filtered, above, row, predict);
  };
  switch (*line) {
    case kNone: std::copy_n(filtered, layout.row_bytes, row); break;
    case kSub: add([](Pixel left, Pixel, Pixel) { return left; }); break;
    case kUp: std::transform(filtered, filtered + layout.row_bytes, above, row, std::plus()); break;
    case kAverage: add([](Pixel left, Pixel up, Pixel) { return (left + up) >> 1; }); break;
    case kPaeth:
      add([](Pixel left, Pixel up, Pixel corner) { return paeth(left, up, corner); });
      break;
    default: return false;
  }
  return true;
}

// Drops alpha, and puts the low byte of a 16-bit sample first.
void store(const Layout& layout, const std::uint8_t* row, Image& image, int y) {
  auto* pixels = image.row<std::uint8_t>(y);
  const std::size_t bytes = image.shape().row_bytes();
  const std::size_t kept = bytes / image.width();
  if (kept == layout.pixel_bytes) {
    std::copy_n(row, bytes, pixels);
  } else if (kept == 3) {
    for (std::size_t i = 0; i < bytes; i += 3, row += 4) std::memcpy(pixels + i, row, 3);
  } else {
    for (std::size_t i = 0; i < bytes; i += kept, row += layout.pixel_bytes)
      std::copy_n(row, kept, pixels + i);
  }
  if (image.type() != Type::kU16) return;
  for (std::size_t i = 0; i < bytes; i += 2) std::swap(pixels[i], pixels[i + 1]);
}

}  // namespace

std::uint64_t plain_rows_scratch_bytes(const Shape& shape, int stored_channels) {
  const Layout layout(shape, stored_channels);
  if (layout.inflated_bytes > kMostInflatedBytes) return 0;
  return layout.most_deflated_bytes() + layout.inflated_bytes + 2 * layout.row_bytes + 3 * kLanes;
}

bool read_plain_rows(std::string_view chunks, int stored_channels, Image& image) {
  const Layout layout(image.shape(), stored_channels);
  if (layout.inflated_bytes > kMostInflatedBytes) return false;
  const std::optional<std::string> stream = gather_stream(chunks, layout.most_deflated_bytes());
  if (!stream) return false;
  const auto lines = std::make_unique_for_overwrite<std::uint8_t[]>(layout.inflated_bytes + kLanes);
  std::fill_n(&lines[layout.inflated_bytes], kLanes, 0);
  if (!inflate(*stream, lines.get(), layout.inflated_bytes)) return false;
  std::vector<std::uint8_t> above(layout.row_bytes + kLanes);
  std::vector<std::uint8_t> row(above.size());
  for (int y = 0; y < image.height(); ++y) {
    cancellation_point(image.width());
    if (!unfilter(layout, &lines[y * (1 + layout.row_bytes)], above.data(), row.data()))
      return false;
    store(layout, row.data(), image, y);
    row.swap(above);
  }
  return true;
}

}  // namespace cytomill

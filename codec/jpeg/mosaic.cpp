#include "codec/jpeg/mosaic.h"

#include <algorithm>
#include <cstdint>

namespace cytomill {
namespace {

constexpr int kLeastSide = 32;
constexpr int kMostSide = 1024;
constexpr int kMostStripRows = 16384;  // The hardware's limit.

constexpr std::string_view kStart = "\xFF\xD8";
constexpr std::string_view kEnd = "\xFF\xD9";
constexpr int kFrame = 0xC0;
constexpr int kHuffman = 0xC4;
constexpr int kFirstRestart = 0xD0;
constexpr int kScan = 0xDA;
constexpr int kQuantisation = 0xDB;
constexpr int kRestartInterval = 0xDD;
constexpr int kComment = 0xFE;

int byte_at(std::string_view bytes, std::size_t at) {
  return static_cast<std::uint8_t>(bytes[at]);
}

int number_at(std::string_view bytes, std::size_t at) {
  return byte_at(bytes, at) << 8 | byte_at(bytes, at + 1);
}

std::string as_number(int number) {
  return {static_cast<char>(number >> 8), static_cast<char>(number)};
}

// The segments up to a scan's data, each with its marker. It leaves out applications' own, which
// name a colour space that TIFF readers ignore.
struct Header {
  std::string tables;
  std::string frame;
  std::string restarts;
  std::string scan;
  std::size_t size = 0;

  // Nothing if it is malformed, or has a segment of any other kind.
  static std::optional<Header> of(std::string_view file) {
    if (!file.starts_with(kStart)) return std::nullopt;
    Header header{};
    for (header.size = kStart.size(); header.scan.empty() && file.substr(header.size) != kEnd;) {
      const std::string_view rest = file.substr(header.size);
      if (rest.size() < 4 || byte_at(rest, 0) != 0xFF) return std::nullopt;
      const std::size_t length = 2 + number_at(rest, 2);
      if (length < 4 || length > rest.size() || !header.add(rest.substr(0, length)))
        return std::nullopt;
      header.size += length;
    }
    return header;
  }

  bool add(std::string_view segment) {
    const int marker = byte_at(segment, 1);
    switch (marker) {
      case kHuffman:
      case kQuantisation: tables += segment; return true;
      case kFrame: frame += segment; return true;
      case kRestartInterval: restarts += segment; return true;
      case kScan: scan = segment; return true;
      default: return marker >> 4 == 0xE || marker == kComment;
    }
  }
};

// Offsets in a frame's segment, and in a scan's.
constexpr std::size_t kHeightAt = 5;
constexpr std::size_t kWidthAt = 7;
constexpr std::size_t kFrameComponentsAt = 10;
constexpr std::size_t kScanComponentsAt = 5;

// Numbers the components from 1, which every decoder takes for YCbCr, and so leaves as they are.
// False if the header is not that of one such tile.
bool conform(Header& header, const Shape& tile) {
  const auto channels = static_cast<std::size_t>(tile.channels);
  if (header.frame.size() != kFrameComponentsAt + 3 * channels ||
      header.scan.size() != kScanComponentsAt + 2 * channels + 3 ||
      number_at(header.frame, kHeightAt) != tile.height ||
      number_at(header.frame, kWidthAt) != tile.width) {
    return false;
  }
  for (std::size_t i = 0; i < channels; ++i) {
    char& in_frame = header.frame[kFrameComponentsAt + 3 * i];
    char& in_scan = header.scan[kScanComponentsAt + 2 * i];
    if (in_frame != in_scan) return false;
    in_frame = in_scan = static_cast<char>(i + 1);
  }
  return true;
}

class Stacker {
 public:
  Stacker(const JpegTiling& tiling, std::string_view tables,
          std::span<const std::string_view> tiles, std::pmr::memory_resource* memory)
      : tiling_(tiling), tables_(tables), tiles_(tiles), memory_(memory) {}

  // Takes tiles from the front of `cells`: up to `most`, as long as their headers are the same.
  [[nodiscard]] std::optional<Mosaic::Strip> stack(std::span<const int> cells,
                                                   std::size_t most) const {
    const std::string_view first = tiles_[cells.front()];
    std::optional<Header> header = Header::of(first);
    if (!header || !conform(*header, tiling_.tile)) return std::nullopt;
    // A tile's own restart markers would have to be numbered anew.
    if (!header->restarts.empty()) most = 1;
    Mosaic::Strip strip{std::pmr::string(memory_), {}};
    std::size_t bytes = 0;
    for (const int cell : cells.first(std::min(most, cells.size()))) {
      if (!tiles_[cell].starts_with(first.substr(0, header->size))) break;
      if (!tiles_[cell].substr(header->size).ends_with(kEnd)) return std::nullopt;
      strip.cells.push_back(cell);
      bytes += tiles_[cell].size() - header->size;
    }
    const std::string start = start_of_strip(*header, static_cast<int>(strip.cells.size()));
    strip.file.reserve(start.size() + bytes);
    strip.file = start;
    for (std::size_t i = 0; i < strip.cells.size(); ++i) {
      if (i > 0) strip.file.back() = static_cast<char>(kFirstRestart + (i - 1) % 8);
      strip.file += tiles_[strip.cells[i]].substr(header->size);
    }
    const std::optional<PlainJpeg> plain = as_plain_jpeg(strip.file);
    if (!plain || plain->bytes.size() != strip.file.size() ||
        plain->subsampling.x != tiling_.subsampling.x ||
        plain->subsampling.y != tiling_.subsampling.y) {
      return std::nullopt;
    }
    return strip;
  }

 private:
  [[nodiscard]] std::string start_of_strip(Header header, int count) const {
    const Shape& tile = tiling_.tile;
    header.frame.replace(kHeightAt, 2, as_number(count * tile.height));
    if (count > 1) {
      const int units =
          tile.width / (8 * tiling_.subsampling.x) * (tile.height / (8 * tiling_.subsampling.y));
      header.restarts = as_number(0xFF00 | kRestartInterval) + as_number(4) + as_number(units);
    }
    return std::string(kStart).append(tables_) + header.tables + header.frame + header.restarts +
           header.scan;
  }

  const JpegTiling& tiling_;
  std::string_view tables_;
  std::span<const std::string_view> tiles_;
  std::pmr::memory_resource* memory_;
};

bool is_stackable(const JpegTiling& tiling) {
  const auto fits = [](int side, int subsampling) {
    return side >= kLeastSide && side <= kMostSide && (subsampling == 1 || subsampling == 2) &&
           side % (8 * subsampling) == 0;
  };
  return fits(tiling.tile.width, tiling.subsampling.x) &&
         fits(tiling.tile.height, tiling.subsampling.y);
}

}  // namespace

std::optional<std::vector<Mosaic::Strip>> stack_tiles(const JpegTiling& tiling,
                                                      std::string_view tables,
                                                      std::span<const std::string_view> tiles,
                                                      int count,
                                                      std::pmr::memory_resource* memory) {
  // Each strip copies them.
  constexpr std::size_t kMostTableBytes = 4096;
  const std::optional<Header> shared = tables.empty() ? Header{} : Header::of(tables);
  if (!is_stackable(tiling) || !shared || shared->tables.size() > kMostTableBytes ||
      !(shared->frame + shared->restarts + shared->scan).empty()) {
    return std::nullopt;
  }
  std::vector<int> cells;
  for (int cell = 0; cell < std::ssize(tiles); ++cell) {
    if (tiles[cell].size() > 2 * tiling.tile.bytes()) return std::nullopt;
    if (!tiles[cell].empty()) cells.push_back(cell);
  }
  const std::size_t most = std::min<std::size_t>(divide_up<std::size_t>(cells.size(), count),
                                                 kMostStripRows / tiling.tile.height);
  const Stacker stacker(tiling, shared->tables, tiles, memory);
  std::vector<Mosaic::Strip> strips;
  for (std::span<const int> left = cells; !left.empty();) {
    std::optional<Mosaic::Strip> strip = stacker.stack(left, most);
    if (!strip) return std::nullopt;
    left = left.subspan(strip->cells.size());
    strips.push_back(std::move(*strip));
  }
  return strips;
}

}  // namespace cytomill

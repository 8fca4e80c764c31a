#pragma once

// The kind of JPEG stream that a GPU decodes: baseline, in one scan, and either grey, RGB, or YCbCr
// with chroma at full or half size. libjpeg-turbo reads its header.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "codec/jpeg/jpeg.h"
#include "core/image/source.h"

namespace cytomill {

// A Huffman table as a file states it.
struct HuffmanTable {
  std::array<std::uint8_t, 16> counts{};  // How many codes have 1 to 16 bits.
  std::array<std::uint8_t, 256> symbols{};

  bool operator==(const HuffmanTable&) const = default;
};

struct JpegTables {
  struct Channel {
    int dc = 0;  // Which of the two Huffman tables of each kind it uses.
    int ac = 0;
    std::array<std::uint8_t, 64> steps{};  // Of quantisation, in raster order.

    bool operator==(const Channel&) const = default;
  };

  std::array<HuffmanTable, 2> dc;
  std::array<HuffmanTable, 2> ac;
  std::array<Channel, 3> channels;

  bool operator==(const JpegTables&) const = default;
};

// What a stream's pixels are made of.
struct JpegFrame {
  Shape stored;
  Subsampling subsampling{};
  bool is_rgb = false;  // The planes are red, green and blue, and not YCbCr.
};

struct PlainJpeg {
  JpegFrame frame;
  JpegTables tables;
  std::size_t restart_interval = 0;  // In MCUs; 0 if there are no restart markers.
  std::string_view scan;             // From its first coded byte to the end of the stream.
  Continuation rest_of_scan{};

  [[nodiscard]] std::size_t scan_bytes() const { return scan.size() + rest_of_scan.bytes; }
};

// Nothing if the stream is of another kind, or if its header is irregular in any way. The scan is
// not looked at. `shared_tables` is a stream with the tables that this one leaves out, or empty.
std::optional<PlainJpeg> as_plain_jpeg(std::string_view bytes, std::string_view shared_tables = {});

}  // namespace cytomill

#pragma once

// JPEG files and slide tiles as they lie in memory to be decoded together, for both compilers.
//
// Each scan is cut into pieces of one size, and each restart interval starts a new piece. A thread
// takes a piece, then a block of 8x8 samples, and last a few pixels of a picture. Threads work in
// groups, and all of a group's threads are in one scan or picture.

#include <cstdint>

#include "codec/jpeg/parallel/huffman.h"
#include "core/image/rows.h"

namespace cytomill::jpeg {

inline constexpr unsigned kPieceBytes = 128;
inline constexpr unsigned kPieceBits = 8 * kPieceBytes;
inline constexpr unsigned kGroupThreads = 256;
inline constexpr int kPixelsAThread = 8;

// A scan's tables, ready for use.
struct alignas(16) Tables {
  // The lookup for a block of an MCU: that of its DC coefficient if `coefficient` is 0.
  [[nodiscard]] CYTOMILL_HOST_DEVICE const CodeLookup& lookup(unsigned block,
                                                              unsigned coefficient) const {
    return lookups[choices >> (4 * block + (coefficient == 0 ? 0 : 2)) & 3U];
  }

  CodeLookup lookups[4];
  std::uint32_t choices;  // Two places in `lookups`, of two bits each, for each block of an MCU.
  std::uint32_t period;   // After how many blocks the choices repeat.
  std::uint8_t steps[3][kCoefficients];  // Of each channel's quantisation, in the order of coding.
  std::uint8_t places[kCoefficients];    // Where each coefficient of that order lies in its block.
};

struct Interval {
  std::uint32_t first_piece;
  std::uint32_t end;  // The position of the bit after its last.
};

// A file's scan, or a tile's. Pieces, intervals and blocks are numbered through the whole batch.
struct Scan {
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned mcus() const { return mcus_across * mcus_down; }
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned luma_blocks() const {
    return subsampling.x * subsampling.y;
  }
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned mcu_blocks() const {
    return luma_blocks() + channels - 1;
  }
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned blocks() const { return mcus() * mcu_blocks(); }
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned channel_of(unsigned block_of_mcu) const {
    return block_of_mcu < luma_blocks() ? 0 : block_of_mcu - luma_blocks() + 1;
  }
  // How many blocks the planes before this channel's have.
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned blocks_before(unsigned channel) const {
    return channel == 0 ? 0 : mcus() * (luma_blocks() + channel - 1);
  }

  int width;
  int height;
  unsigned channels;
  Subsampling subsampling;
  std::uint32_t mcus_across;
  std::uint32_t mcus_down;
  std::uint32_t interval_mcus;
  std::uint32_t picture;
  std::uint32_t tables;
  std::uint32_t first_interval;
  std::uint32_t intervals;
  std::uint32_t first_piece;
  std::uint32_t pieces;
  std::uint32_t first_block;
  std::uint32_t first_piece_group;
  std::uint32_t first_block_group;
};

// An image that is made of scans: a file's one, or a grid of tiles.
struct Picture {
  static constexpr std::uint32_t kBlank = 0xFFFFFFFF;  // A cell that has no scan.

  Rows<std::uint8_t> image;
  int channels;
  bool is_rgb;
  int orientation;  // As in EXIF. A grid of tiles has 1.
  int columns;
  int cell_width;
  int cell_height;
  Point corner;  // Where the image starts in the grid.
  std::uint32_t first_cell;
  std::uint32_t first_group;
};

// Where the decoding of a scan stands at the first code that starts in a piece.
struct Phase {
  // It is one word, so that a thread may read it while another writes it.
  CYTOMILL_HOST_DEVICE static Phase of(unsigned bit, unsigned block, unsigned coefficient) {
    return {bit | block << 8 | coefficient << 16};
  }

  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned bit() const { return packed & 0xFFU; }
  // Which block of an MCU it is in, modulo Tables::period.
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned block() const { return packed >> 8 & 0xFFU; }
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned coefficient() const { return packed >> 16; }

  std::uint32_t packed;
};

struct BlockStart {
  std::uint32_t position;  // Of its DC code.
  int dc;                  // The sum of its channel's DC differences in that piece, to its own.
};

struct Batch {
  // There is a number for each piece in each row of `sums`: how many blocks end in it, and then
  // each channel's DC differences. A row is later turned into the sums over its scan's earlier
  // pieces.
  static constexpr unsigned kBlocksRow = 0;
  static constexpr unsigned kFirstDcRow = 1;
  static constexpr unsigned kRows = 4;

  [[nodiscard]] CYTOMILL_HOST_DEVICE std::uint32_t* row(unsigned index) const {
    return sums + std::size_t{index} * pieces;
  }

  // A channel's samples. There is room for whole blocks.
  [[nodiscard]] CYTOMILL_HOST_DEVICE Rows<std::uint8_t> plane(const Scan& scan,
                                                              unsigned channel) const {
    std::uint8_t* first =
        samples + std::size_t{kCoefficients} * (scan.first_block + scan.blocks_before(channel));
    const std::size_t chroma_stride = 8 * scan.mcus_across;
    const Subsampling by = scan.subsampling;
    if (channel == 0) return {first, chroma_stride * by.x, scan.width, scan.height};
    return {first, chroma_stride, (scan.width + by.x - 1) >> (by.x - 1),
            (scan.height + by.y - 1) >> (by.y - 1)};
  }

  std::uint32_t scan_count;
  std::uint32_t picture_count;
  std::uint32_t pieces;
  std::uint32_t piece_groups;
  std::uint32_t block_groups;
  std::uint32_t pixel_groups;

  // The host fills these.
  const Tables* tables;
  const Scan* scans;
  const Picture* pictures;
  const std::uint32_t* cells;  // Each is a place in `scans`, or Picture::kBlank.
  const Interval* intervals;
  const std::uint32_t* words;  // The pieces.
  // A word for each picture, which turns from 0 once anything in it is found irregular. Its pixels
  // are then undefined, and libjpeg-turbo must judge the file.
  std::uint32_t* is_irregular;

  // These are scratch.
  Phase* entries;  // What each piece was last read from.
  Phase* exits;    // What that gave for the next piece.
  std::uint32_t* sums;
  BlockStart* starts;  // In the order of coding.
  std::uint8_t* samples;
};

// The place of the last item whose member `first` is at most `number`. The items must be in order.
template <class Item>
CYTOMILL_HOST_DEVICE std::uint32_t owner_of(std::uint32_t number, const Item* items,
                                            std::uint32_t count, std::uint32_t Item::* first) {
  std::uint32_t low = 0;
  for (std::uint32_t high = count; high - low > 1;) {
    const std::uint32_t middle = low + (high - low) / 2;
    if (items[middle].*first <= number) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace cytomill::jpeg

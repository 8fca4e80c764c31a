#pragma once

// The parts of a deflate writer that the compressors of masks and of labels share.

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/math/deflate.h"

namespace cytomill::deflate {

// Makes a Huffman code for each symbol, from how often each was seen.
std::vector<Bits> make_code(std::span<const std::uint32_t> counts);

// Writes bits into a buffer, and holds up to 56 between flushes. It may write up to 8 bytes past
// the last bit.
class BitWriter {
 public:
  explicit BitWriter(char* start) : next_(start) {}

  void add(Bits bits) {
    pending_ |= std::uint64_t{bits.value} << count_;
    count_ += bits.count;
  }

  void flush() {
    std::memcpy(next_, &pending_, sizeof(pending_));
    next_ += count_ / 8;
    pending_ >>= count_ / 8 * 8;
    count_ %= 8;
  }

  void put(Bits bits) {
    add(bits);
    flush();
  }

  void pad_to_byte() { put({0, (8 - count_) % 8}); }
  [[nodiscard]] char* end() const { return next_; }

 private:
  char* next_;
  std::uint64_t pending_ = 0;
  std::uint32_t count_ = 0;
};

// Writes the headers and checksum of a zlib stream, around the symbols that its user writes.
class Frame {
 public:
  Frame(std::size_t plain_bytes, std::span<const Bits> code, std::span<const Bits> distances);

  [[nodiscard]] BitWriter start() const { return start_; }
  // Ends the stream. `out` is the writer that start() returned, after the last symbol, and
  // `checksum` the plain bytes' Adler-32.
  [[nodiscard]] std::string finish(BitWriter out, std::uint32_t checksum) const;

 private:
  Bits end_of_block_;
  std::unique_ptr<char[]> buffer_;
  BitWriter start_;
};

}  // namespace cytomill::deflate

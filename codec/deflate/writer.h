#pragma once

// What the coders of masks and of labels share.

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/math/deflate.h"

namespace cytomill::deflate {

// By symbol, from how often each was seen.
std::vector<Bits> make_code(std::span<const std::uint32_t> counts);

// Holds up to 56 bits between flushes. It writes up to 8 bytes past what it has been given.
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

// All of a stream but its symbols. It borrows `plain`.
class Frame {
 public:
  Frame(std::string_view plain, std::span<const Bits> code, std::span<const Bits> distances);

  [[nodiscard]] BitWriter start() const { return start_; }
  // `out` has gone on from start().
  [[nodiscard]] std::string finish(BitWriter out) const;

 private:
  std::string_view plain_;
  Bits end_of_block_;
  std::unique_ptr<char[]> buffer_;
  BitWriter start_;
};

}  // namespace cytomill::deflate

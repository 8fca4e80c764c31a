#pragma once

// Reading a scan's Huffman codes, for both compilers.

#include <cstdint>
#include <optional>

#include "codec/jpeg/plain.h"
#include "core/math/host_device.h"

namespace cytomill::jpeg {

inline constexpr unsigned kCoefficients = 64;  // In a block.

// What a Huffman code and the value after it stand for.
struct Code {
  // These two values of advance() end a block, wherever it has got to.
  static constexpr unsigned kEndOfBlock = kCoefficients;
  static constexpr unsigned kInvalid = kCoefficients + 1;

  CYTOMILL_HOST_DEVICE static constexpr Code of(unsigned bits, unsigned value_bits,
                                                unsigned advance) {
    return {static_cast<std::uint16_t>(bits | value_bits << 5 | advance << 9)};
  }
  // It has a length, so that reading from a wrong place still moves on.
  CYTOMILL_HOST_DEVICE static constexpr Code invalid() { return of(1, 0, kInvalid); }

  // The length of the code and its value together: 1 to 27.
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned bits() const { return packed & 31U; }
  // How many coefficients it stands for. All but the last are 0.
  [[nodiscard]] CYTOMILL_HOST_DEVICE unsigned advance() const { return packed >> 9; }

  // The last coefficient, from the 32 bits that the code starts. It is negative if its first bit is
  // 0.
  [[nodiscard]] CYTOMILL_HOST_DEVICE int value(std::uint32_t window) const {
    const int mask = (1 << (packed >> 5 & 15U)) - 1;
    const int stored = static_cast<int>(window >> (32 - bits()) & mask);
    return 2 * stored > mask ? stored : stored - mask;
  }

  std::uint16_t packed;
};

// A Huffman table, arranged to find most codes in one step.
struct CodeLookup {
  static constexpr unsigned kShortBits = 10;
  static constexpr unsigned kLongestBits = 16;
  static constexpr unsigned kLongLengths = kLongestBits - kShortBits;

  // The code that starts these 32 bits.
  [[nodiscard]] CYTOMILL_HOST_DEVICE Code find(std::uint32_t window) const {
    const Code known = short_codes[window >> (32 - kShortBits)];
    if (known.packed != 0) return known;
    const unsigned start = window >> (32 - kLongestBits);
    unsigned longer = 0;
    for (const std::uint16_t end : ends) longer += start >= end ? 1 : 0;
    if (longer == kLongLengths) return Code::invalid();
    return codes[static_cast<std::uint8_t>((start >> (kLongLengths - 1 - longer)) + ranks[longer])];
  }

  Code short_codes[1 << kShortBits];  // By their first bits. 0 where a code is longer.
  Code codes[256];                    // In the table's order.
  // For each longer length: the first 16 bits that lie past its codes, and what to add to one of
  // them for its place in `codes`, modulo 256.
  std::uint16_t ends[kLongLengths];
  std::uint16_t ranks[kLongLengths];
};

enum class CodeKind : std::uint8_t { kDc, kAc };

// Nothing if libjpeg-turbo would refuse the table.
std::optional<CodeLookup> make_lookup(const HuffmanTable& table, CodeKind kind);

// Reads bits from the highest of each byte down. It loads up to kWordsAhead words past the one that
// it is in, so that it seldom waits for memory.
class BitReader {
 public:
  static constexpr unsigned kWordsAhead = 2;

  CYTOMILL_HOST_DEVICE BitReader(const std::uint32_t* words, std::uint32_t position)
      : words_(words),
        position_(position),
        high_(in_order(words[position / 32])),
        low_(in_order(words[position / 32 + 1])),
        next_(words[position / 32 + kWordsAhead]) {}

  [[nodiscard]] CYTOMILL_HOST_DEVICE std::uint32_t position() const { return position_; }

  // The next 32 bits.
  [[nodiscard]] CYTOMILL_HOST_DEVICE std::uint32_t window() const {
    return (std::uint64_t{high_} << 32 | low_) << position_ % 32 >> 32;
  }

  // `bits` must be under 32.
  CYTOMILL_HOST_DEVICE void skip(unsigned bits) {
    const bool leaves_word = position_ % 32 + bits >= 32;
    position_ += bits;
    if (!leaves_word) return;
    high_ = low_;
    low_ = in_order(next_);
    next_ = words_[position_ / 32 + kWordsAhead];
  }

 private:
  CYTOMILL_HOST_DEVICE static std::uint32_t in_order(std::uint32_t word) {
#ifdef __CUDA_ARCH__
    return __byte_perm(word, 0, 0x0123);
#else
    return __builtin_bswap32(word);
#endif
  }

  const std::uint32_t* words_;
  std::uint32_t position_;
  std::uint32_t high_;
  std::uint32_t low_;
  std::uint32_t next_;
};

}  // namespace cytomill::jpeg

#pragma once

// The parts of a zlib stream (RFC 1950 and RFC 1951) of one block with its own Huffman codes, and
// how a mask's bytes become its symbols. The CPU and the GPU write the same stream.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/math/host_device.h"
#include "core/math/pixel.h"

namespace cytomill::deflate {

inline constexpr int kSymbols = 286;  // Bytes, the end, and the lengths of matches.
inline constexpr int kEndOfBlock = 256;
inline constexpr int kLongestCode = 14;  // So that four codes fit 56 bits.
inline constexpr std::uint32_t kLongestMatch = 256;
inline constexpr std::uint32_t kAdlerBase = 65521;  // Of the stream's checksum.

// The most bytes that a stream can take for so many plain bytes, with a word to spare.
constexpr std::size_t most_bytes(std::size_t plain_bytes) {
  return plain_bytes * kLongestCode / 8 + 256;
}

CYTOMILL_HOST_DEVICE inline int bit_width(std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(value));
#else
  return 64 - std::countl_zero(value);
#endif
}

// Some bits of the stream. The lowest is written first.
struct Bits {
  std::uint32_t value;
  std::uint32_t count;
};

CYTOMILL_HOST_DEVICE inline Bits joined(Bits first, Bits second) {
  return {first.value | second.value << first.count, first.count + second.count};
}

// Huffman codes are written from their highest bit.
CYTOMILL_HOST_DEVICE inline Bits huffman_bits(std::uint32_t code, std::uint32_t count) {
  std::uint32_t reversed = 0;
  for (std::uint32_t i = 0; i < count; ++i) reversed |= (code >> i & 1U) << (count - 1 - i);
  return {reversed, count};
}

// A match's length or distance: a symbol for its highest bits, and then the others as they are.
struct Span {
  int symbol;
  Bits extra;

  // Codes a match's length, from 3 to 257.
  CYTOMILL_HOST_DEVICE static Span length(std::uint32_t bytes) { return of(bytes - 3, 2, 257); }
  // Codes a match's distance, from 1 to 32,768.
  CYTOMILL_HOST_DEVICE static Span distance(std::uint32_t bytes) { return of(bytes - 1, 1, 0); }

  CYTOMILL_HOST_DEVICE static Span of(std::uint32_t excess, int fine_bits, int first_symbol) {
    const int count = greater(bit_width(excess) - 1 - fine_bits, 0);
    return {first_symbol + (count << fine_bits) + static_cast<int>(excess >> count),
            {excess & ((1U << count) - 1), static_cast<std::uint32_t>(count)}};
  }
};

// A symbol's weight, from how often it was seen among `total`. Every symbol gets enough weight to
// have a code.
CYTOMILL_HOST_DEVICE inline std::uint64_t weight_of(std::uint64_t count, std::uint64_t total) {
  return 8 * count + (total >> (kLongestCode - 4)) + 1;
}

CYTOMILL_HOST_DEVICE inline std::uint32_t shannon_length(std::uint64_t weight,
                                                         std::uint64_t all_weights) {
  return bit_width((all_weights - 1) / weight);
}

// How many of the longest codes one of that length stands in place of.
CYTOMILL_HOST_DEVICE inline std::uint32_t share_of(std::uint32_t length) {
  return 1U << (kLongestCode - length);
}

// Shannon's lengths leave some codes unused, which the format forbids, so symbols are shortened in
// turn until none is left. `lengths` has the heaviest first, and of equals the lowest symbol.
CYTOMILL_HOST_DEVICE inline void use_up_codes(std::uint32_t* lengths, int symbols,
                                              std::uint32_t used) {
  for (int i = 0; used < share_of(0); i = i + 1 < symbols ? i + 1 : 0) {
    if (lengths[i] == 1 || used + share_of(lengths[i]) > share_of(0)) continue;
    used += share_of(lengths[i]--);
  }
}

// Writes the headers of the stream and of its block to `out`, which has put(Bits). The caller then
// writes the code length of each symbol and each distance, in 4 bits each.
template <class Out>
CYTOMILL_HOST_DEVICE void start_stream(std::uint32_t distances, Out& out) {
  out.put({0x0178, 16});  // zlib, at its fastest level.
  out.put({0b101, 3});    // The last block, with its own codes.
  out.put({kSymbols - 257, 5});
  out.put({distances - 1, 5});
  out.put({19 - 4, 4});  // The code for the lengths: none for the 3 repeat marks, and else 4 bits.
  for (int i = 0; i < 19; ++i) out.put({i < 3 ? 0U : 4U, 3});
}
inline constexpr int kStartBits = 16 + 3 + 5 + 5 + 4 + 19 * 3;

CYTOMILL_HOST_DEVICE inline Bits length_in_header(std::uint32_t code_length) {
  return huffman_bits(code_length, 4);
}

// A mask's bytes are taken in words, and those in groups. Words that only repeat the byte before
// them become one match, up to the end of their group. All other bytes stand for themselves.
inline constexpr int kWordBytes = 8;
inline constexpr int kGroupWords = kLongestMatch / kWordBytes;
// The symbols' weights are sampled from one group in this many.
inline constexpr int kGroupsToASample = 7;
// How many distances a mask's stream has codes for. It uses only one, but a Huffman code needs two.
inline constexpr int kMaskDistances = 2;

CYTOMILL_HOST_DEVICE inline Bits run_bits(const Bits* code, Span length) {
  constexpr Bits kOneByteBack = {0, 1};
  return joined(joined(code[length.symbol], length.extra), kOneByteBack);
}

}  // namespace cytomill::deflate

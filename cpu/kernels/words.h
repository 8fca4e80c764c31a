#pragma once

// The words of a mask's row.

#include <cstdint>

#include "core/image/shape.h"

namespace cytomill::cpu {

using Word = std::uint32_t;

inline constexpr int kWordBits = 32;
inline constexpr Word kAllSet = ~Word{0};

inline int word_count(int width) {
  return divide_up(width, kWordBits);
}

// The bits of a row's last word that hold pixels.
inline Word last_word_bits(int width) {
  return kAllSet >> (word_count(width) * kWordBits - width);
}

inline bool is_set(const Word* row, int x) {
  return (row[x / kWordBits] >> x % kWordBits & 1U) != 0;
}

}  // namespace cytomill::cpu

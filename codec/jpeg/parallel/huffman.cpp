#include "codec/jpeg/parallel/huffman.h"

#include <algorithm>

namespace cytomill::jpeg {
namespace {

// An AC symbol has a count of zeros in its high four bits. The low four, and all of a DC symbol,
// count the bits of the value. Sizes that 8-bit pixels cannot need are taken as invalid.
Code code_of(unsigned symbol, unsigned length, CodeKind kind) {
  constexpr unsigned kMostDcBits = 11;
  constexpr unsigned kMostAcBits = 10;
  constexpr unsigned kSixteenZeros = 0xF0;
  const unsigned value_bits = symbol % 16;
  if (kind == CodeKind::kAc && symbol == 0) return Code::of(length, 0, Code::kEndOfBlock);
  const bool is_valid = kind == CodeKind::kDc ? symbol <= kMostDcBits
                                              : (value_bits >= 1 && value_bits <= kMostAcBits) ||
                                                    symbol == kSixteenZeros;
  return is_valid ? Code::of(length + value_bits, value_bits, symbol / 16 + 1) : Code::invalid();
}

}  // namespace

std::optional<CodeLookup> make_lookup(const HuffmanTable& table, CodeKind kind) {
  CodeLookup lookup{};
  unsigned rank = 0;
  unsigned next = 0;  // The first code of this length that is not taken.
  for (unsigned length = 1; length <= CodeLookup::kLongestBits; ++length, next *= 2) {
    const unsigned count = table.counts[length - 1];
    // No code may be all ones.
    if (next + count >= 1U << length || rank + count > table.symbols.size()) return std::nullopt;
    for (unsigned i = 0; i < count; ++i, ++rank, ++next) {
      if (kind == CodeKind::kDc && table.symbols[rank] > 15) return std::nullopt;
      lookup.codes[rank] = code_of(table.symbols[rank], length, kind);
      if (length > CodeLookup::kShortBits) continue;
      const unsigned spare_bits = CodeLookup::kShortBits - length;
      std::fill_n(&lookup.short_codes[next << spare_bits], 1U << spare_bits, lookup.codes[rank]);
    }
    if (length <= CodeLookup::kShortBits) continue;
    const unsigned longer = length - CodeLookup::kShortBits - 1;
    lookup.ends[longer] = next << (CodeLookup::kLongestBits - length);
    lookup.ranks[longer] = rank - next;
  }
  return lookup;
}

}  // namespace cytomill::jpeg

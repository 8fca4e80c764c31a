#include "codec/deflate/writer.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace cytomill::deflate {

std::vector<Bits> make_code(std::span<const std::uint32_t> counts) {
  const int symbols = static_cast<int>(counts.size());
  const std::uint64_t seen = std::reduce(counts.begin(), counts.end(), std::uint64_t{0});
  std::uint64_t all_weights = 0;
  std::vector<int> order(symbols);
  for (int symbol = 0; symbol < symbols; ++symbol) {
    all_weights += weight_of(counts[symbol], seen);
    order[symbol] = symbol;
  }
  std::ranges::sort(order, std::greater(),
                    [&](int symbol) { return std::pair(counts[symbol], -symbol); });
  std::vector<std::uint32_t> lengths(symbols);
  std::uint32_t used = 0;
  for (int i = 0; i < symbols; ++i) {
    lengths[i] = shannon_length(weight_of(counts[order[i]], seen), all_weights);
    used += share_of(lengths[i]);
  }
  use_up_codes(lengths.data(), symbols, used);

  // Shorter codes come first, and of equal ones, that of the lower symbol.
  std::vector<Bits> code(symbols);
  std::array<std::uint32_t, kLongestCode + 1> next{};
  for (int i = 0; i < symbols; ++i) {
    code[order[i]].count = lengths[i];
    next.at(lengths[i]) += share_of(lengths[i]);
  }
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
  for (Bits& bits : code) {
    bits = huffman_bits(next.at(bits.count) / share_of(bits.count), bits.count);
    next.at(bits.count) += share_of(bits.count);
  }
  return code;
}

Frame::Frame(std::size_t plain_bytes, std::span<const Bits> code, std::span<const Bits> distances)
    : end_of_block_(code[kEndOfBlock]),
      buffer_(std::make_unique_for_overwrite<char[]>(most_bytes(plain_bytes))),
      start_(buffer_.get()) {
  start_stream(distances.size(), start_);
  for (const std::span<const Bits> each : {code, distances}) {
    for (const Bits& bits : each) start_.put(length_in_header(bits.count));
  }
}

std::string Frame::finish(BitWriter out, std::uint32_t checksum) const {
  out.put(end_of_block_);
  out.pad_to_byte();
  for (int shift = 24; shift >= 0; shift -= 8) out.put({checksum >> shift & 0xFFU, 8});
  return {buffer_.get(), out.end()};
}

}  // namespace cytomill::deflate

// Every mask has the same Huffman code, so a table can hold the stream's bits for any eight pixels.

#include "codec/deflate/mask_pixels.h"

#include <array>
#include <bit>
#include <utility>

#include "codec/deflate/writer.h"

namespace cytomill {
namespace {

using deflate::Bits;
using deflate::Span;

constexpr std::uint32_t kWordPixels = 64;
constexpr std::uint64_t kSet = 255;

unsigned is_zero(std::uint64_t bits) {
  return bits == 0 ? 1 : 0;
}

class Codes {
 public:
  Codes() {
    // These give 0 one bit, and 255 and the shortest repeats three.
    std::array<std::uint32_t, deflate::kSymbols> counts{};
    counts[0] = 4000;
    counts[kSet] = 1000;
    for (const std::uint32_t pixels : {8, 16}) counts[Span::length(pixels).symbol] = 500;
    for (const std::uint32_t pixels : {64, 128, 192}) counts[Span::length(pixels).symbol] = 30;
    counts[Span::length(deflate::kLongestMatch).symbol] = 200;
    symbols = deflate::make_code(counts);
    for (unsigned byte = 0; byte < eights.size(); ++byte) {
      for (int i = 0; i < 8; ++i) {
        const bool is_set = (byte >> i & 1U) != 0;
        eights[byte].bits = joined(eights[byte].bits, symbols[is_set ? kSet : 0]);
        eights[byte].sum += is_set ? kSet : 0;
        eights[byte].sum_of_sums += eights[byte].sum;
      }
    }
  }

  // The match that repeats the last pixel that many times.
  [[nodiscard]] Bits repeat(std::uint32_t pixels) const {
    return deflate::run_bits(symbols.data(), Span::length(pixels));
  }

  // Eight pixels as they are, and what they add to the two halves of Adler-32.
  struct Eight {
    Bits bits;
    std::uint32_t sum;
    std::uint32_t sum_of_sums;
  };

  std::vector<Bits> symbols;
  std::array<Eight, 256> eights{};
};

}  // namespace

std::string deflate_mask_pixels(const Image& mask) {
  constexpr std::array<Bits, deflate::kMaskDistances> kDistances = {{{0, 1}, {1, 1}}};
  static const Codes codes;
  const Bits repeat_8 = codes.repeat(8);
  const Bits repeat_16 = codes.repeat(16);
  const deflate::Frame frame(mask.shape().pixels(), codes.symbols, kDistances);
  deflate::BitWriter out = frame.start();
  std::uint64_t sum = 1;
  std::uint64_t sum_of_sums = 0;
  std::uint32_t repeated = 0;
  // The last pixel. The first has none before it to repeat, so it is said to follow its opposite.
  std::uint64_t last = ~mask.row<std::uint64_t>(0)[0] & 1U;
  for (int y = 0; y < mask.height(); ++y) {
    for (const std::uint64_t word :
         std::span(mask.row<std::uint64_t>(y), mask.width() / kWordPixels)) {
      std::uint64_t changes = word ^ (word << 1 | last);
      last = word >> 63;
      if (repeated == deflate::kLongestMatch || (repeated > 0 && changes != 0))
        out.put(codes.repeat(std::exchange(repeated, 0)));
      if (changes == 0) {
        repeated += kWordPixels;
        sum_of_sums += kWordPixels * sum + last * kSet * (kWordPixels * (kWordPixels + 1) / 2);
        sum += last * kSet * kWordPixels;
        continue;
      }
      for (std::uint32_t x = 0; x < kWordPixels; x += 16, changes >>= 16) {
        const Codes::Eight& first = codes.eights[word >> x & 0xFFU];
        const Codes::Eight& second = codes.eights[word >> (x + 8) & 0xFFU];
        // The choices are data, not branches, because a mask's pixels cannot be foreseen.
        const std::array<Bits, 3> firsts = {first.bits, repeat_8, repeat_16};
        const std::array<Bits, 3> seconds = {second.bits, repeat_8, Bits{0, 0}};
        const unsigned both_repeat = is_zero(changes & 0xFFFFU);
        out.add(firsts[both_repeat + is_zero(changes & 0xFFU)]);
        out.put(seconds[both_repeat + is_zero(changes & 0xFF00U)]);
        sum_of_sums += 16 * sum + 8 * first.sum + first.sum_of_sums + second.sum_of_sums;
        sum += first.sum + second.sum;
      }
    }
  }
  if (repeated > 0) out.put(codes.repeat(repeated));
  return frame.finish(out, sum_of_sums % deflate::kAdlerBase << 16 | sum % deflate::kAdlerBase);
}

}  // namespace cytomill

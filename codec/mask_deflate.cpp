// The format is that of RFC 1950 and RFC 1951: one block with its own Huffman code.

#include "codec/mask_deflate.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <utility>

namespace cytomill {
namespace {

constexpr int kSymbols = 286;
constexpr int kEndOfBlock = 256;
constexpr int kLongestCode = 14;  // So that four codes fit between two flushes.
constexpr std::size_t kWordBytes = 8;
constexpr std::size_t kLongestRun = 256;

// The first bit to be written is the lowest.
struct Bits {
  std::uint32_t value;
  std::uint32_t count;
};

Bits joined(Bits first, Bits second) {
  return {first.value | second.value << first.count, first.count + second.count};
}

using Code = std::array<Bits, kSymbols>;

// Huffman codes are written from their highest bit.
Bits huffman_bits(std::uint32_t code, std::uint32_t count) {
  std::uint32_t reversed = 0;
  for (std::uint32_t i = 0; i < count; ++i) reversed |= (code >> i & 1U) << (count - 1 - i);
  return {reversed, count};
}

struct RunLength {
  int symbol;
  Bits extra;

  // From 8 to kLongestRun.
  explicit RunLength(std::size_t length) {
    const auto excess = static_cast<std::uint32_t>(length - 3);
    const auto extra_bits = static_cast<std::uint32_t>(std::bit_width(excess) - 3);
    symbol = static_cast<int>(257 + 4 * extra_bits + (excess >> extra_bits));
    extra = {excess & ((1U << extra_bits) - 1), extra_bits};
  }
};

// Calls on_run(length) for whole words that repeat the byte before them, and on_bytes(first, count)
// for the rest, a word at a time.
template <class OnBytes, class OnRun>
[[gnu::always_inline]] inline void split_into_runs(std::string_view text, const OnBytes& on_bytes,
                                                   const OnRun& on_run) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const auto repeats = [&](std::size_t at) {
    return at + kWordBytes <= text.size() &&
           std::memcmp(bytes + at, bytes + at - 1, kWordBytes) == 0;
  };
  std::size_t at = 0;
  while (at + kWordBytes <= text.size()) {
    on_bytes(bytes + at, kWordBytes);
    at += kWordBytes;
    while (repeats(at)) {
      const std::size_t start = at;
      while (at - start < kLongestRun && repeats(at)) at += kWordBytes;
      on_run(RunLength(at - start));
    }
  }
  on_bytes(bytes + at, text.size() - at);
}

// From a sample of the bytes. Every symbol counts as present, and is never too rare for a code.
std::array<std::uint64_t, kSymbols> estimate_frequencies(std::string_view bytes) {
  constexpr std::size_t kPiece = 1024;
  std::array<std::uint64_t, kSymbols> counts{};
  for (std::size_t start = 0; start < bytes.size(); start += 7 * kPiece) {
    split_into_runs(
        bytes.substr(start, kPiece),
        [&](const std::uint8_t* first, std::size_t count) {
          for (std::size_t i = 0; i < count; ++i) ++counts[first[i]];
        },
        [&](RunLength run) { ++counts[run.symbol]; });
  }
  const std::uint64_t total = std::reduce(counts.begin(), counts.end());
  for (std::uint64_t& count : counts) count = 8 * count + (total >> (kLongestCode - 4)) + 1;
  return counts;
}

// Shannon's lengths leave some codes unused, which the format forbids, so the commonest symbols are
// shortened until none is left.
Code make_code(const std::array<std::uint64_t, kSymbols>& counts) {
  const std::uint64_t total = std::reduce(counts.begin(), counts.end());
  const auto share = [](const Bits& bits) { return 1U << (kLongestCode - bits.count); };
  Code code{};
  std::uint32_t unused = 1U << kLongestCode;
  for (int symbol = 0; symbol < kSymbols; ++symbol) {
    code[symbol].count = std::bit_width((total - 1) / counts[symbol]);
    unused -= share(code[symbol]);
  }
  std::array<int, kSymbols> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(),
                    [&](int symbol) { return std::pair(counts[symbol], -symbol); });
  for (int i = 0; unused > 0; i = (i + 1) % kSymbols) {
    Bits& bits = code[order[i]];
    if (bits.count == 1 || share(bits) > unused) continue;
    unused -= share(bits);
    --bits.count;
  }
  std::uint32_t next = 0;
  for (std::uint32_t length = 1; length <= kLongestCode; ++length, next *= 2) {
    for (Bits& bits : code) {
      if (bits.count == length) bits = huffman_bits(next++, length);
    }
  }
  return code;
}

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

void write_header(const Code& code, BitWriter& out) {
  out.put({0x0178, 16});  // zlib, at its fastest level.
  out.put({0b101, 3});    // The last block, with its own code.
  out.put({kSymbols - 257, 5});
  out.put({2 - 1, 5});   // Two distances.
  out.put({19 - 4, 4});  // The code for the lengths: none for the 3 repeat marks, and else 4 bits.
  for (int i = 0; i < 19; ++i) out.put({i < 3 ? 0U : 4U, 3});
  for (const Bits& bits : code) out.put(huffman_bits(bits.count, 4));
  for (int distance = 0; distance < 2; ++distance) out.put(huffman_bits(1, 4));
}

// Nearly all of this is shifting by a count, which BMI2 does several times as fast on Intel's
// cores. Clang 19's clones can lack constructors, and their resolver runs before TSan is ready.
#if defined(__x86_64__) && !defined(__clang__)
[[gnu::target_clones("bmi2", "default")]]
#endif
BitWriter write_symbols(std::string_view bytes, const Code& code, BitWriter out) {
  constexpr Bits kOneByteBack = {0, 1};
  split_into_runs(
      bytes,
      [&](const std::uint8_t* first, std::size_t count) {
        std::size_t i = 0;
        for (; i + 4 <= count; i += 4) {
          out.add(joined(code[first[i]], code[first[i + 1]]));
          out.put(joined(code[first[i + 2]], code[first[i + 3]]));
        }
        for (; i < count; ++i) out.add(code[first[i]]);
      },
      [&](RunLength run) {
        out.add(code[run.symbol]);
        out.add(run.extra);
        out.put(kOneByteBack);
      });
  return out;
}

}  // namespace

std::string deflate_mask(std::string_view bytes) {
  constexpr std::size_t kFrameBytes = 256;
  const Code code = make_code(estimate_frequencies(bytes));
  const auto buffer = std::make_unique_for_overwrite<char[]>(2 * bytes.size() + kFrameBytes);
  BitWriter out(buffer.get());
  write_header(code, out);
  out = write_symbols(bytes, code, out);
  out.put(code[kEndOfBlock]);
  out.pad_to_byte();
  const std::uint32_t checksum = libdeflate_adler32(1, bytes.data(), bytes.size());
  for (int shift = 24; shift >= 0; shift -= 8) out.put({checksum >> shift & 0xFFU, 8});
  return {buffer.get(), out.end()};
}

}  // namespace cytomill

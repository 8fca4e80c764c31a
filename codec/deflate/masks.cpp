#include "codec/deflate/masks.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>

#include "codec/deflate/writer.h"

namespace cytomill {
namespace {

using deflate::Bits;
using deflate::BitWriter;
using deflate::kLongestMatch;
using deflate::kWordBytes;
using deflate::Span;

// Goes through the group that starts at `at`. Calls on_run(length) for each match, and
// on_bytes(first, count) for the rest, up to a word at a time.
template <class OnBytes, class OnRun>
[[gnu::always_inline]] inline void split_group(std::string_view text, std::size_t at,
                                               const OnBytes& on_bytes, const OnRun& on_run) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const std::size_t end = std::min<std::size_t>(at + kLongestMatch, text.size());
  while (at + kWordBytes <= end) {
    const std::size_t start = at;
    while (at > 0 && at + kWordBytes <= end &&
           std::memcmp(bytes + at, bytes + at - 1, kWordBytes) == 0) {
      at += kWordBytes;
    }
    if (at > start) on_run(Span::length(at - start));
    if (at + kWordBytes > end) break;
    on_bytes(bytes + at, kWordBytes);
    at += kWordBytes;
  }
  on_bytes(bytes + at, end - at);
}

std::array<std::uint32_t, deflate::kSymbols> count_sample(std::string_view bytes) {
  std::array<std::uint32_t, deflate::kSymbols> counts{};
  for (std::size_t at = 0; at < bytes.size(); at += deflate::kGroupsToASample * kLongestMatch) {
    split_group(
        bytes, at,
        [&](const std::uint8_t* first, std::size_t count) {
          for (std::size_t i = 0; i < count; ++i) ++counts[first[i]];
        },
        [&](Span length) { ++counts[length.symbol]; });
  }
  return counts;
}

// Nearly all of this is shifting by a count, which BMI2 does several times as fast on Intel's
// cores. Clang 19's clones can lack constructors, and their resolver runs before TSan is ready.
#if defined(__x86_64__) && !defined(__clang__)
[[gnu::target_clones("bmi2", "default")]]
#endif
BitWriter write_symbols(std::string_view bytes, const Bits* code, BitWriter out) {
  for (std::size_t at = 0; at < bytes.size(); at += kLongestMatch) {
    split_group(
        bytes, at,
        [&](const std::uint8_t* first, std::size_t count) {
          std::size_t i = 0;
          for (; i + 4 <= count; i += 4) {
            out.add(joined(code[first[i]], code[first[i + 1]]));
            out.put(joined(code[first[i + 2]], code[first[i + 3]]));
          }
          for (; i < count; ++i) out.add(code[first[i]]);
        },
        [&](Span length) { out.put(run_bits(code, length)); });
  }
  return out;
}

}  // namespace

std::string deflate_mask(std::string_view bytes) {
  constexpr std::array<Bits, deflate::kMaskDistances> kDistances = {{{0, 1}, {1, 1}}};
  const std::vector<Bits> code = deflate::make_code(count_sample(bytes));
  const deflate::Frame frame(bytes.size(), code, kDistances);
  return frame.finish(write_symbols(bytes, code.data(), frame.start()),
                      libdeflate_adler32(1, bytes.data(), bytes.size()));
}

}  // namespace cytomill

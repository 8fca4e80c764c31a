#include "codec/deflate/labels.h"

#include <algorithm>
#include <array>

#include "codec/deflate/writer.h"
#include "core/image/rows.h"

namespace cytomill {
namespace {

using deflate::Bits;
using deflate::Span;

constexpr std::size_t kLabelBytes = sizeof(Label);
constexpr std::size_t kFarthest = 32768;
constexpr int kDistances = 30;
constexpr std::size_t kShortest = 3;
constexpr std::size_t kLongest = 258;

// The longest match has a symbol to itself, with no bits after it.
Span length_of(std::size_t bytes) {
  return bytes == kLongest ? Span{deflate::kSymbols - 1, {0, 0}} : Span::length(bytes);
}

// A byte as it is, or a match.
struct Token {
  std::uint16_t byte_or_length;
  std::uint16_t distance;  // 0 for a byte.
};

class Tokens {
 public:
  explicit Tokens(std::string_view bytes) : bytes_(bytes) {
    for (std::size_t at = 0; at < bytes.size();) {
      const std::size_t end = end_of_run(at);
      add_run(at, end - at);
      at = end;
    }
  }

  [[nodiscard]] std::string write() const {
    const std::vector<Bits> code = deflate::make_code(counts_);
    const std::vector<Bits> distances = deflate::make_code(distance_counts_);
    const deflate::Frame frame(bytes_, code, distances);
    deflate::BitWriter out = frame.start();
    for (const Token token : tokens_) {
      if (token.distance == 0) {
        out.put(code[token.byte_or_length]);
        continue;
      }
      const Span length = length_of(token.byte_or_length);
      const Span distance = Span::distance(token.distance);
      out.add(joined(code[length.symbol], length.extra));
      out.put(joined(distances[distance.symbol], distance.extra));
    }
    return frame.finish(out);
  }

 private:
  struct Seen {
    Label label = 0;
    std::size_t at = 0;
    std::size_t length = 0;
  };

  template <class Word>
  [[nodiscard]] Word word_at(std::size_t at) const {
    Word word = 0;
    std::memcpy(&word, bytes_.data() + at, sizeof(word));
    return word;
  }

  [[nodiscard]] std::size_t end_of_run(std::size_t start) const {
    constexpr std::size_t kStep = 4 * sizeof(std::uint64_t);
    const auto label = word_at<Label>(start);
    const std::uint64_t pair = std::uint64_t{label} << 32 | label;
    std::size_t at = start + kLabelBytes;
    for (; at + kStep <= bytes_.size(); at += kStep) {
      std::uint64_t difference = 0;
      for (std::size_t i = 0; i < kStep; i += sizeof(pair))
        difference |= word_at<std::uint64_t>(at + i) ^ pair;
      if (difference != 0) break;
    }
    while (at < bytes_.size() && word_at<Label>(at) == label) at += kLabelBytes;
    return at;
  }

  // An object's run is mostly a copy of its last, in the row above. The rest repeats itself.
  void add_run(std::size_t at, std::size_t length) {
    const auto label = word_at<Label>(at);
    if (label == 0) {
      add_byte(0);
      add_match(length - 1, 1);
      return;
    }
    Seen& last = seen_[label % seen_.size()];
    std::size_t copied = kLabelBytes;
    if (last.label == label && at - last.at <= kFarthest) {
      copied = std::min(length, last.length);
      add_match(copied, at - last.at);
    } else {
      for (const char byte : bytes_.substr(at, kLabelBytes)) add_byte(byte);
    }
    add_match(length - copied, kLabelBytes);
    last = {label, at, length};
  }

  void add_byte(std::uint8_t byte) {
    tokens_.push_back({byte, 0});
    ++counts_[byte];
  }

  // `length` is a multiple of 4, or one less, so it is 0 or at least the shortest match.
  void add_match(std::size_t length, std::size_t distance) {
    while (length > 0) {
      const std::size_t part = length <= kLongest ? length : std::min(kLongest, length - kShortest);
      tokens_.push_back({static_cast<std::uint16_t>(part), static_cast<std::uint16_t>(distance)});
      ++counts_[length_of(part).symbol];
      ++distance_counts_[Span::distance(distance).symbol];
      length -= part;
    }
  }

  std::string_view bytes_;
  std::vector<Token> tokens_;
  std::array<Seen, 251> seen_{};
  std::array<std::uint32_t, deflate::kSymbols> counts_{};
  std::array<std::uint32_t, kDistances> distance_counts_{};
};

}  // namespace

std::string deflate_labels(std::string_view bytes) {
  return Tokens(bytes).write();
}

}  // namespace cytomill

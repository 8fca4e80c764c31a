#include "codec/deflate/labels.h"

#include <algorithm>
#include <array>
#include <utility>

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

// The Adler-32 checksum, taken a run at a time.
class Checksum {
 public:
  void add(Label label, std::uint64_t pixels) {
    std::uint64_t sum = 0;
    std::uint64_t weighted = 0;
    for (std::size_t i = 0; i < kLabelBytes; ++i) {
      sum += label >> 8 * i & 0xFFU;
      weighted += sum;
    }
    const std::uint64_t pairs = pixels * (pixels - 1) / 2 % deflate::kAdlerBase;
    high_ = (high_ + pixels * (kLabelBytes * low_ + weighted) + kLabelBytes * sum * pairs) %
            deflate::kAdlerBase;
    low_ = (low_ + pixels * sum) % deflate::kAdlerBase;
  }

  [[nodiscard]] std::uint32_t value() const { return high_ << 16 | low_; }

 private:
  std::uint64_t low_ = 1;
  std::uint64_t high_ = 0;
};

class Tokens {
 public:
  // Pixels that continue the run before them are joined to it.
  void add(Label label, std::size_t pixels) {
    if (label != label_) end_run();
    label_ = label;
    pixels_ += pixels;
  }

  [[nodiscard]] std::string write() {
    end_run();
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
    return frame.finish(out, checksum_.value());
  }

 private:
  struct Seen {
    Label label = 0;
    std::size_t at = 0;
    std::size_t length = 0;
  };

  void end_run() {
    if (pixels_ == 0) return;
    checksum_.add(label_, pixels_);
    add_run(label_, bytes_, pixels_ * kLabelBytes);
    bytes_ += std::exchange(pixels_, 0) * kLabelBytes;
  }

  // An object's run is mostly a copy of its last, in the row above. The rest repeats itself.
  void add_run(Label label, std::size_t at, std::size_t length) {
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
      for (std::size_t i = 0; i < kLabelBytes; ++i) add_byte(label >> 8 * i);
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

  Label label_ = 0;  // The run that has not ended yet.
  std::size_t pixels_ = 0;
  std::size_t bytes_ = 0;  // Before that run.
  Checksum checksum_;
  std::vector<Token> tokens_;
  std::array<Seen, 251> seen_{};
  std::array<std::uint32_t, deflate::kSymbols> counts_{};
  std::array<std::uint32_t, kDistances> distance_counts_{};
};

template <class Word>
Word word_at(std::string_view bytes, std::size_t at) {
  Word word = 0;
  std::memcpy(&word, bytes.data() + at, sizeof(word));
  return word;
}

std::size_t end_of_run(std::string_view bytes, std::size_t start) {
  constexpr std::size_t kStep = 4 * sizeof(std::uint64_t);
  const auto label = word_at<Label>(bytes, start);
  const std::uint64_t pair = std::uint64_t{label} << 32 | label;
  std::size_t at = start + kLabelBytes;
  for (; at + kStep <= bytes.size(); at += kStep) {
    std::uint64_t difference = 0;
    for (std::size_t i = 0; i < kStep; i += sizeof(pair))
      difference |= word_at<std::uint64_t>(bytes, at + i) ^ pair;
    if (difference != 0) break;
  }
  while (at < bytes.size() && word_at<Label>(bytes, at) == label) at += kLabelBytes;
  return at;
}

}  // namespace

std::string deflate_labels(std::string_view bytes) {
  Tokens tokens;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t end = end_of_run(bytes, at);
    tokens.add(word_at<Label>(bytes, at), (end - at) / kLabelBytes);
    at = end;
  }
  return tokens.write();
}

std::string deflate_labels(const LabelRuns& labels, int top, int bottom) {
  Tokens tokens;
  for (int y = top; y < bottom; ++y)
    labels.for_each_in_row(y,
                           [&](Label label, std::uint32_t length) { tokens.add(label, length); });
  return tokens.write();
}

std::string deflate_labels(std::span<const Run> runs, const Rect& area) {
  Tokens tokens;
  std::int64_t done = 0;
  for (const Run& run : runs) {
    const std::int64_t start =
        std::int64_t{run.y - area.top} * area.width() + run.start - area.left;
    if (start > done) tokens.add(0, start - done);
    tokens.add(run.label, run.length());
    done = start + run.length();
  }
  tokens.add(0, area.pixels() - done);
  return tokens.write();
}

}  // namespace cytomill

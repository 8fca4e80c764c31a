#include "core/image/rect.h"

#include <cstring>
#include <type_traits>

#include "core/math/pixel.h"

namespace cytomill {
namespace {

using Word = std::uint32_t;
constexpr int kWordBits = 32;

Word low_bits(int count) {
  return ~Word{0} >> (kWordBits - count);
}

// Calls visit(x, count) for each part of a stretch that lies in one word.
template <class Visit>
void for_each_word(int start, int end, const Visit& visit) {
  for (int x = start, count = 0; x < end; x += count) {
    count = std::min(end - x, kWordBits - x % kWordBits);
    visit(x, count);
  }
}

Word bits_at(const Word* row, int x, int count) {
  std::uint64_t bits = row[x / kWordBits];
  if (x % kWordBits + count > kWordBits) bits |= std::uint64_t{row[x / kWordBits + 1]} << kWordBits;
  return static_cast<Word>(bits >> x % kWordBits) & low_bits(count);
}

void paste_bits(const Word* from, int read, Word* to, int written, int count) {
  const auto paste_part = [&](int start, int end) {
    for_each_word(start, end, [&](int x, int bits) {
      to[x / kWordBits] |= bits_at(from, x - written + read, bits) << x % kWordBits;
    });
  };
  // The whole words in the middle are a loop that the compiler can vectorise.
  const int first = std::min(round_up(written, kWordBits), written + count);
  const int words = (written + count - first) / kWordBits;
  const Word* source = from + (first - written + read) / kWordBits;
  const int shift = (first - written + read) % kWordBits;
  Word* target = to + first / kWordBits;
  if (shift == 0) {
    for (int i = 0; i < words; ++i) target[i] |= source[i];
  } else {
    for (int i = 0; i < words; ++i)
      target[i] |= source[i] >> shift | source[i + 1] << (kWordBits - shift);
  }
  paste_part(written, first);
  paste_part(first + words * kWordBits, written + count);
}

template <class Sample>
Sample one_for(Sample a, Sample b, Sample c, Sample d) {
  if constexpr (std::is_same_v<Sample, Label>) {
    return std::max(std::max(a, b), std::max(c, d));
  } else if constexpr (std::is_same_v<Sample, float>) {
    return to_sample<float>((double{a} + b + c + d) / 4);
  } else {
    return static_cast<Sample>((a + b + c + d + 2) / 4);
  }
}

template <class Sample, int kChannels>
void halve(const Image& image, Image& half) {
  const int pairs = image.width() / 2;
  for (int y = 0; y < half.height(); ++y) {
    const auto* upper = image.row<Sample>(2 * y);
    const auto* lower = image.row<Sample>(std::min(2 * y + 1, image.height() - 1));
    auto* result = half.row<Sample>(y);
    const auto fill = [=](int x, int next) {
      for (int i = 2 * x * kChannels; i < (2 * x + 1) * kChannels; ++i) {
        result[i - x * kChannels] = one_for(upper[i], upper[i + next], lower[i], lower[i + next]);
      }
    };
    for (int x = 0; x < pairs; ++x) fill(x, kChannels);
    if (pairs < half.width()) fill(pairs, 0);
  }
}

}  // namespace

void paste(const Image& from, Point from_corner, Image& to, Point to_corner) {
  const Rect source = Rect::of(from.shape(), from_corner);
  const Rect target = Rect::of(to.shape(), to_corner);
  const Rect shared = source.within(target);
  if (shared.is_empty()) return;
  const Rect read = shared.seen_from(source);
  const Rect written = shared.seen_from(target);
  const std::size_t pixel_bytes = from.shape().row_bytes() / from.width();
  for (int y = 0; y < shared.height(); ++y) {
    if (from.type() != Type::kMask) {
      std::memcpy(to.row<char>(written.top + y) + written.left * pixel_bytes,
                  from.row<char>(read.top + y) + read.left * pixel_bytes,
                  shared.width() * pixel_bytes);
      continue;
    }
    paste_bits(from.row<Word>(read.top + y), read.left, to.row<Word>(written.top + y), written.left,
               shared.width());
  }
}

Image cropped(const Image& image, const Rect& part, std::pmr::memory_resource* memory) {
  const Shape shape = part.shape(image.shape());
  Image result = image.type() == Type::kMask ? Image::zeros(shape, memory) : Image(shape, memory);
  paste(image, {}, result, part.corner());
  return result;
}

void set_stretch(Image& mask, int y, int start, int end) {
  for_each_word(start, end, [&](int x, int count) {
    mask.row<Word>(y)[x / kWordBits] |= low_bits(count) << x % kWordBits;
  });
}

bool is_any_set(const Image& mask, int y, int start, int end) {
  Word found = 0;
  for_each_word(start, end, [&](int x, int count) {
    found |= mask.row<Word>(y)[x / kWordBits] & low_bits(count) << x % kWordBits;
  });
  return found != 0;
}

Image halved(const Image& image) {
  Image half(
      {image.type(), divide_up(image.width(), 2), divide_up(image.height(), 2), image.channels()});
  if (image.type() == Type::kLabels) {
    halve<Label, 1>(image, half);
    return half;
  }
  with_sample_type(image.type(), [&]<class Sample>(Sample) {
    (image.channels() == 1 ? halve<Sample, 1> : halve<Sample, 3>)(image, half);
  });
  return half;
}

}  // namespace cytomill

#include "cpu/runtime/row_ring.h"

#include <cstring>

#include "cpu/kernels/words.h"

namespace cytomill::cpu {
namespace {

constexpr std::size_t kCacheLine = 64;

// Shifting a mask by some bits reads one word more than holds them.
int halo_words(int halo) {
  return halo / kWordBits + 1;
}

std::size_t halo_bytes(const Shape& shape, int halo) {
  const std::size_t bytes =
      shape.type == Type::kMask ? halo_words(halo) * sizeof(Word) : halo * pixel_bytes(shape);
  return round_up(bytes, kCacheLine);
}

// An odd number of cache lines, so that a column's pixels do not compete for one set of the cache.
std::size_t pitch_for(std::size_t bytes) {
  return (divide_up(bytes, kCacheLine) | 1U) * kCacheLine;
}

template <std::ptrdiff_t kPixelBytes>
void pad_pixels(std::byte* row, int width, int halo, Border border) {
  for (int i = 1; i <= halo; ++i) {
    for (const int x : {-i, width - 1 + i}) {
      std::memcpy(row + x * kPixelBytes, row + fold(x, width, border) * kPixelBytes, kPixelBytes);
    }
  }
}

void pad_mask(Word* row, int width, int halo) {
  const int count = word_count(width);
  const Word left = is_set(row, 0) ? kAllSet : 0;
  const Word right = is_set(row, width - 1) ? kAllSet : 0;
  row[count - 1] = (row[count - 1] & last_word_bits(width)) | (right & ~last_word_bits(width));
  std::fill_n(row - halo_words(halo), halo_words(halo), left);
  std::fill_n(row + count, halo_words(halo), right);
}

}  // namespace

RowRing::RowRing(Workspace& workspace, const Shape& shape, int count, int halo)
    : shape_(shape),
      count_(count),
      lead_(halo_bytes(shape, halo)),
      pitch_(pitch_for(shape.row_bytes() + 2 * lead_)),
      bytes_(workspace, pitch_ * count) {}

void RowRing::pad(std::byte* row, int halo, Border border) const {
  if (shape_.type == Type::kMask) {
    pad_mask(reinterpret_cast<Word*>(row), shape_.width, halo);
    return;
  }
  with_sample_type(shape_.type, [&]<class Sample>(Sample) {
    const auto pad_row =
        shape_.channels == 1 ? pad_pixels<sizeof(Sample)> : pad_pixels<3 * sizeof(Sample)>;
    pad_row(row, shape_.width, halo, border);
  });
}

RowWindow::RowWindow(const LazyImage& input, int radius, int halo, Border border)
    : in_place_(halo == 0 ? input.image : nullptr),
      input_(input.open()),
      shape_(input.shape),
      halo_(halo),
      border_(border),
      progress_(shape_.height, radius),
      ring_(*input.workspace, shape_, in_place_ ? 1 : progress_.rows_held(), halo) {}

void RowWindow::centre_on(int y) {
  if (in_place_) return;
  progress_.centre_on(y, [&](int entering) {
    input_->write_row(entering, ring_[entering], shape_);
    if (halo_ > 0) ring_.pad(ring_[entering], halo_, border_);
  });
}

}  // namespace cytomill::cpu
